// The flame graph. A box finds its children only when they are to be drawn.
/* global data, byId, cssColour, spellCount, spellShare, prepareCanvas, fitText, pointIn, showTip,
   frameName, parentOf, frameOf, firstChild, nextSibling */
/* exported FlameGraph */

const ROW = 18, MOST_ROWS = 500, MOST_CALLERS = 100, NARROWEST = 0.4;

function calleesOf(box, counts) {
    const boxes = [];
    for (let node = firstChild[box.node]; node >= 0; node = nextSibling[node])
        boxes.push({ node, frame: frameOf[node], total: counts.total[node], waiting: counts.waiting[node] });
    return boxes;
}

/** `stacks` holds pairs: the node where a stack ends, and the one that it goes on with. */
function callersOf(box, counts) {
    const boxes = new Map();
    for (let i = 0; i < box.stacks.length; i += 2) {
        const leaf = box.stacks[i], node = box.stacks[i + 1];
        if (node === counts.root) continue;
        let caller = boxes.get(frameOf[node]);
        if (!caller) boxes.set(frameOf[node], caller = { frame: frameOf[node], total: 0, waiting: 0, stacks: [] });
        caller.total += counts.self[leaf];
        caller.waiting += counts.selfWaiting[leaf];
        caller.stacks.push(leaf, parentOf[node]);
    }
    box.stacks = null;
    return [...boxes.values()];
}

const nameOfBox = (box) => box.parent ? frameName(box.frame) : 'all';

class FlameGraph {
    constructor() {
        this.canvas = byId('flame');
        this.canvas.addEventListener('click', (event) => this.zoom(this.boxAt(event)));
        this.canvas.addEventListener('pointermove', (event) => showTip(event, this.describe(this.boxAt(event))));
        this.canvas.addEventListener('pointerleave', showTip);
        this.canvas.addEventListener('keydown', (event) => this.press(event));
        byId('unzoom').addEventListener('click', () => this.zoom(this.root));
    }

    /** Keeps the zoom, as far as its path still has samples. */
    show(counts, inverted) {
        const path = [];
        for (let box = this.focus; inverted === this.inverted && box.parent; box = box.parent) path.push(box.frame);
        Object.assign(this, { counts, inverted, cursor: null, leastRows: 0 });
        this.root = { node: counts.root, depth: 0, total: counts.samples, waiting: counts.waiting[counts.root], stacks: [] };
        if (inverted) counts.self.forEach((samples, node) => samples && this.root.stacks.push(node, node));
        let focus = this.root;
        for (const frame of path.reverse()) {
            const child = this.children(focus).find((box) => box.frame === frame);
            if (!child) break;
            focus = child;
        }
        this.focus = focus;
    }

    children(box) {
        const least = Math.max(1, data.least * this.counts.samples / this.allSamples);
        box.children ??= (this.inverted ? callersOf : calleesOf)(box, this.counts)
            .filter((child) => child.total >= least)
            .map((child) => Object.assign(child, { parent: box, depth: box.depth + 1 }))
            .sort((a, b) => nameOfBox(a) < nameOfBox(b) ? -1 : 1);
        return box.children;
    }

    layOut() {
        const width = this.canvas.clientWidth, scale = width / (this.focus.total || 1);
        const rows = [];
        for (let box = this.focus; box && rows.length < MOST_CALLERS; box = box.parent) rows.unshift([{ box, x: 0, width }]);
        while (rows.length < MOST_ROWS) {
            const row = [];
            for (let { box, x } of rows.at(-1))
                for (const child of this.children(box)) {
                    if (child.total * scale >= NARROWEST) row.push({ box: child, x, width: child.total * scale });
                    x += child.total * scale;
                }
            if (!row.length) break;
            rows.push(row);
        }
        this.rows = rows;
        // A zoom does not shrink the picture from under the pointer.
        this.leastRows = this.focus === this.root ? rows.length : Math.max(this.leastRows, rows.length);
    }

    topOf(row) {
        return ROW * (this.inverted ? row : this.leastRows - 1 - row);
    }

    drawBox(context, { box, x, width }, y) {
        const [, warm, cool] = box.parent ? data.frames[box.frame] : [null, '#c4c4c4', '#c4c4c4'];
        const shown = width > 2 ? width - 1 : width, running = shown * (1 - box.waiting / (box.total || 1));
        const matches = box.parent && this.marked?.[box.frame];
        context.globalAlpha = box.depth < this.focus.depth ? 0.6 : 1;
        context.fillStyle = matches ? '#e879f9' : warm;
        context.fillRect(x, y, running, ROW - 1);
        context.fillStyle = matches ? '#e879f9' : cool;
        context.fillRect(x + running, y, shown - running, ROW - 1);
        context.fillStyle = '#1c1c1a';
        context.fillText(fitText(nameOfBox(box), width - 6), x + 3, y + ROW / 2);
        if (box === this.cursor) context.strokeRect(x + 1, y, Math.max(shown - 2, 1), ROW - 1);
    }

    draw() {
        this.layOut();
        const context = prepareCanvas(this.canvas, ROW * this.leastRows);
        context.strokeStyle = cssColour('ink');
        context.lineWidth = 2;
        this.rows.forEach((row, i) => row.forEach((place) => this.drawBox(context, place, this.topOf(i))));
        byId('unzoom').disabled = this.focus === this.root;
        byId('details').textContent = this.describe(this.cursor ?? this.focus).replace('\n', ': ');
    }

    boxAt(event) {
        const { x, y } = pointIn(this.canvas, event);
        const row = this.rows.find((_, i) => y >= this.topOf(i) && y < this.topOf(i) + ROW);
        return row?.find((place) => x >= place.x && x < place.x + place.width)?.box;
    }

    describe(box) {
        if (!box) return '';
        const waiting = box.waiting ? `, of which ${spellShare(box.waiting, box.total)} waiting` : '';
        return `${nameOfBox(box)}\n${spellCount(box.total, 'sample')}, ${spellShare(box.total, this.counts.samples)}${waiting}`;
    }

    zoom(box) {
        if (!box) return;
        this.focus = box;
        this.cursor &&= box;
        this.draw();
    }

    press(event) {
        const here = this.cursor ?? this.focus;
        const row = (this.rows.find((places) => places[0].box.depth === here.depth) ?? []).map((place) => place.box);
        const inward = this.children(here).reduce((a, b) => b.total > a.total ? b : a, this.children(here)[0]);
        const moves = {
            ArrowLeft: row[row.indexOf(here) - 1],
            ArrowRight: row[row.indexOf(here) + 1],
            ArrowUp: this.inverted ? here.parent : inward,
            ArrowDown: this.inverted ? inward : here.parent,
        };
        if (event.key === 'Enter' || event.key === 'Escape') {
            this.zoom(event.key === 'Enter' ? here : this.root);
        } else if (event.key in moves) {
            event.preventDefault();
            this.cursor = moves[event.key] ?? here;
            this.draw();
        }
    }
}
