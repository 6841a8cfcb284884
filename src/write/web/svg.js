// Zoom, search and keys for the flame graph that svg.c draws. Each box comes before all that it calls.
/* global makeMatcher */

const PADDING = 3, LETTER = 7.25;
const picture = document.documentElement;
const [heading, footer, details] = ['heading', 'footer', 'details'].map((id) => document.getElementById(id));
const undrawnNames = document.getElementById('undrawn').textContent.split('\n');
const HINT = ['Click or Enter zooms, arrows move,', '/ searches, Escape resets.'];

const path = [];
const boxes = Array.from(document.querySelectorAll('#boxes g'), (element) => {
    const [depth, start, size] = element.dataset.box.split(' ').map(Number);
    const title = element.firstChild.textContent, cut = title.lastIndexOf(' (');
    const box = { element, depth, start, size, name: title.slice(0, cut), figures: title.slice(cut + 1), parent: path[depth - 1], children: [] };
    box.parent?.children.push(box);
    path[depth] = box;
    return box;
});
const [root] = boxes, boxOf = new Map(boxes.map((box) => [box.element, box]));
const frameOf = (box) => box.element.lastChild;
const topOf = (box) => Number(frameOf(box).getAttribute('y'));
const isInverted = boxes.length > 1 && topOf(boxes[1]) > topOf(root);
const heightOf = (part) => Number(part.firstChild.getAttribute('height'));
let zoomed = root, cursor = null, pattern = '', verdict = HINT;

function fit(text, width) {
    const room = Math.floor(width / LETTER);
    return room < 3 ? '' : text.length <= room ? text : `${text.slice(0, room - 2)}..`;
}

/** Shows a box's name and figures, or else the result of the search. */
function tell(box) {
    const lines = box ? [box.name, box.figures] : verdict, width = picture.clientWidth - 20;
    details.firstChild.textContent = `${fit(lines[0], width)} `;
    details.lastChild.textContent = lines[1];
    details.lastChild.style.fontSize = `${12 * Math.min(1, width / LETTER / lines[1].length)}px`;
}

function addButton(id, label, right, action) {
    const button = document.createElementNS(picture.namespaceURI, 'text');
    const attributes = { id, class: 'button', role: 'button', tabindex: 0, x: '99%', dx: -right, y: heightOf(heading) - 10 };
    for (const [name, value] of Object.entries(attributes)) button.setAttribute(name, value);
    button.textContent = label;
    button.addEventListener('click', action);
    button.addEventListener('keydown', (event) => {
        if (event.key !== 'Enter' && event.key !== ' ') return;
        event.preventDefault();
        event.stopPropagation();
        action();
    });
    heading.append(button);
    return button;
}

function zoom(target) {
    zoomed = target;
    const width = 0.98 * picture.clientWidth, above = new Set(), inside = new Set([target]);
    for (let box = target.parent; box; box = box.parent) above.add(box);
    for (const box of boxes) {
        if (inside.has(box.parent)) inside.add(box);
        box.isShown = inside.has(box) || above.has(box);
        box.element.classList.toggle('above', above.has(box));
        box.element.classList.toggle('hidden', !box.isShown);
        if (!box.isShown) continue;
        const [start, share] = above.has(box) ? [0, 1] : [(box.start - target.start) / target.size, box.size / target.size];
        const frame = frameOf(box);
        frame.setAttribute('x', `${100 * start}%`);
        frame.setAttribute('width', `${100 * share}%`);
        frame.lastChild.textContent = fit((box.element.dataset.change ?? '') + box.name, share * width - 2 * PADDING);
    }
    resetButton.classList.toggle('hidden', target === root);
    if (cursor && !cursor.isShown) moveCursor(target);
}

/** The size of what matches among the nodes under a box that are too small to draw. */
function sumUndrawn(box, isMatch) {
    const numbers = box.element.dataset.undrawn?.split(' ').map(Number) ?? [];
    let sum = 0;
    for (let i = 0, outermost = Infinity; i < numbers.length; i += 3) {
        const [depth, name, size] = numbers.slice(i, i + 3);
        if (depth > outermost) continue;
        outermost = isMatch[name] ? depth : Infinity;
        sum += isMatch[name] ? size : 0;
    }
    return sum;
}

function search(text) {
    if (text === null) return;
    pattern = text;
    const matcher = makeMatcher(text), matches = (name) => Boolean(text.trim() && matcher?.(name));
    const isUndrawnMatch = undrawnNames.map(matches);
    let drawn = 0, undrawn = 0, outermost = Infinity;
    for (const box of boxes) {
        const found = box !== root && matches(box.name);
        box.element.classList.toggle('match', found);
        if (box.depth > outermost) continue;
        outermost = found ? box.depth : Infinity;
        if (found) drawn += box.size;
        else undrawn += sumUndrawn(box, isUndrawnMatch);
    }
    const share = (size) => size < root.size / 2000 ? 'under 0.1%' : `${(100 * size / root.size).toFixed(1)}%`;
    const result = !matcher ? 'is not a valid regular expression'
        : !drawn && !undrawn ? 'matches no function'
            : `is in ${share(drawn + undrawn)} of the graph${undrawn ? `; ${share(undrawn)} is too small to draw` : ''}`;
    verdict = text ? [text, result] : HINT;
    tell(null);
}

function ask() {
    search(window.prompt('Highlight the functions with this text, or /regex/:', pattern));
}

/** Keeps the heading and the readout in the window, however tall the graph is. */
function pin() {
    const { top, bottom } = picture.getBoundingClientRect();
    heading.setAttribute('transform', `translate(0 ${Math.max(0, -top)})`);
    footer.setAttribute('transform', `translate(0 ${Math.min(0, window.innerHeight - bottom)})`);
}

function reveal(box) {
    const y = topOf(box), margin = 40;
    const [least, most] = [y + margin + heightOf(footer) - window.innerHeight, y - margin - heightOf(heading)];
    window.scrollTo(0, Math.max(least, Math.min(most, window.scrollY)));
    pin();
}

function moveCursor(box) {
    cursor?.element.classList.remove('cursor');
    cursor = box;
    if (!box) return;
    box.element.classList.add('cursor');
    reveal(box);
    tell(box);
}

function neighbour(box, key) {
    if (key === 'ArrowLeft' || key === 'ArrowRight') {
        const row = boxes.filter((each) => each.isShown && each.depth === box.depth).sort((a, b) => a.start - b.start);
        return row[row.indexOf(box) + (key === 'ArrowLeft' ? -1 : 1)];
    }
    if ((key === 'ArrowUp') === isInverted) return box.parent;
    return box.children.filter((child) => child.isShown).sort((a, b) => b.size - a.size)[0];
}

function press(event) {
    if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        ask();
    } else if (event.key === 'Escape') {
        moveCursor(null);
        zoom(root);
        reveal(root);
        search('');
    } else if (event.key === 'Enter' && cursor) {
        zoom(cursor);
    } else if (event.key.startsWith('Arrow') && !event.altKey) {
        event.preventDefault();
        moveCursor(neighbour(cursor ?? zoomed, event.key) ?? cursor ?? zoomed);
    }
}

const resetButton = addButton('reset', 'Reset zoom', 56, () => zoom(root));
addButton('search', 'Search', 0, ask);

document.addEventListener('click', (event) => {
    const box = boxOf.get(event.target.closest('g'));
    if (!box) return;
    moveCursor(null);
    zoom(box);
    tell(box);
});
document.addEventListener('mousemove', (event) => tell(boxOf.get(event.target.closest('g'))));
document.addEventListener('keydown', press);
window.addEventListener('scroll', pin);
window.addEventListener('resize', () => {
    zoom(zoomed);
    tell(cursor);
    pin();
});
window.addEventListener('load', () => reveal(root));
zoom(root);
tell(null);
