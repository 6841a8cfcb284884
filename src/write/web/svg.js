// Zoom and search for the flame graph that svg.c draws. Each box comes before all that it calls.
'use strict';

const MARGIN = 10, INNER = 1180, PADDING = 3, LETTER = 7.25;
const details = document.getElementById('details');

const boxes = Array.from(document.querySelectorAll('#boxes g'), (element) => {
    const [depth, start, size, waiting] = element.dataset.box.split(' ').map(Number);
    const title = element.firstChild.textContent;
    return { element, depth, start, size, waiting, title, name: title.slice(0, title.lastIndexOf(' (')) };
});
const boxOf = new Map(boxes.map((box) => [box.element, box]));
let pattern = '', verdict = '';

function addButton(id, label, right, action) {
    const button = document.createElementNS('http://www.w3.org/2000/svg', 'text');
    const attributes = { id, class: 'button', role: 'button', tabindex: 0, x: MARGIN + INNER - right, y: 24 };
    for (const [name, value] of Object.entries(attributes)) button.setAttribute(name, value);
    button.textContent = label;
    button.addEventListener('click', action);
    button.addEventListener('keydown', (event) => event.key === 'Enter' && action());
    details.before(button);
    return button;
}

function place(box, x, width) {
    const [whole, waiting] = box.element.querySelectorAll('rect');
    whole.setAttribute('x', x);
    whole.setAttribute('width', width);
    waiting?.setAttribute('x', x + width * (1 - box.waiting));
    waiting?.setAttribute('width', width * box.waiting);
    const room = Math.floor((width - 2 * PADDING) / LETTER), label = box.element.lastChild;
    label.setAttribute('x', x + PADDING);
    label.textContent = room < 3 ? '' : box.name.length <= room ? box.name : box.name.slice(0, room - 2) + '..';
}

function zoom(focus) {
    const first = boxes.indexOf(focus), above = new Set();
    let end = first + 1;
    while (end < boxes.length && boxes[end].depth > focus.depth) end++;
    for (let i = first; i >= 0; i--)
        if (boxes[i].depth === focus.depth - above.size - 1) above.add(boxes[i]);
    boxes.forEach((box, i) => {
        const inside = i >= first && i < end;
        box.element.classList.toggle('above', above.has(box));
        box.element.classList.toggle('hidden', !inside && !above.has(box));
        if (inside) place(box, MARGIN + INNER * (box.start - focus.start) / focus.size, INNER * box.size / focus.size);
        else if (above.has(box)) place(box, MARGIN, INNER);
    });
    resetButton.classList.toggle('hidden', first === 0);
}

function matcher(text) {
    let expression = null;
    try {
        expression = new RegExp(text, 'i');
    } catch {
        // Then it is plain text, such as "operator(".
    }
    return (name) => name.includes(text) || expression?.test(name);
}

function search(text) {
    if (text === null) return;
    pattern = text;
    const matches = matcher(text);
    let covered = 0, outermost = Infinity;
    for (const box of boxes) {
        const found = Boolean(text && box.depth && matches(box.name));
        box.element.classList.toggle('match', found);
        if (box.depth > outermost) continue;
        outermost = found ? box.depth : Infinity;
        covered += found ? box.size : 0;
    }
    verdict = text ? `${text}: in ${(100 * covered / boxes[0].size).toFixed(1)}% of the graph` : '';
    details.textContent = verdict;
}

function ask() {
    search(window.prompt('Highlight the functions that match:', pattern));
}

const resetButton = addButton('reset', 'Reset zoom', 100, () => zoom(boxes[0]));
resetButton.classList.add('hidden');
addButton('search', 'Search (/)', 0, ask);

document.addEventListener('click', (event) => {
    const box = boxOf.get(event.target.parentNode);
    if (box) zoom(box);
});
document.addEventListener('mouseover', (event) => {
    details.textContent = boxOf.get(event.target.parentNode)?.title ?? verdict;
});
document.addEventListener('keydown', (event) => {
    if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
        event.preventDefault();
        ask();
    } else if (event.key === 'Escape') {
        zoom(boxes[0]);
        search('');
    }
});
