// The flame graph. A box finds its children only when they are to be drawn.
/* global data, byId, cssColour, spellCount, spellShare, prepareCanvas, fitText, pointIn, showTip,
   frameName, ROOT, parentOf, frameOf, firstChild, nextSibling */
/* exported FlameGraph */

const ROW = 18, MOST_ROWS = 500, MOST_CALLERS = 100, NARROWEST = 0.4;
/** The window on the graph is as tall as the rows that are this full, and a few more. */
const WIDE_SHARE = 0.1, SPARE_ROWS = 6;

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
        if (node === ROOT) continue;
        let caller = boxes.get(frameOf[node]);
        if (!caller) boxes.set(frameOf[node], caller = { frame: frameOf[node], total: 0, waiting: 0, stacks: [] });
        caller.total += counts.self[leaf];
        caller.waiting += counts.selfWaiting[leaf];
        caller.stacks.push(leaf, parentOf[node]);
    }
    box.stacks = null;
    return [...boxes.values()];
}

/** The frames that lead to a node: from the root, or in an inverted graph, from the end of its commonest stack. */
function pathTo(node, counts, inverted) {
    const path = [];
    if (!inverted) {
        for (; node !== ROOT; node = parentOf[node]) path.push(frameOf[node]);
        return path.reverse();
    }
    for (;;) {
        path.push(frameOf[node]);
        const widest = calleesOf({ node }, counts).sort((a, b) => b.total - a.total)[0];
        if (!widest || widest.total <= counts.self[node]) return path.reverse();
        node = widest.node;
    }
}

const nameOfBox = (box) => box.parent ? frameName(box.frame) : 'all';

class FlameGraph {
    /** @param {(frame: number | null) => void} onZoom gets the frame that the reader has zoomed to */
    constructor(onZoom) {
        Object.assign(this, { onZoom, canvas: byId('flame'), window: byId('flame-window'), path: [], leastRows: 0, windowRows: 0 });
        this.canvas.addEventListener('click', (event) => this.zoom(this.boxAt(event)));
        this.canvas.addEventListener('pointermove', (event) => showTip(event, this.describe(this.boxAt(event))));
        this.canvas.addEventListener('pointerleave', showTip);
        this.canvas.addEventListener('keydown', (event) => this.press(event));
        byId('unzoom').addEventListener('click', () => this.zoom(this.root));
    }

    /** The zoom follows `path` as far as that has samples, and the rest is kept for when it has them again. */
    show(counts, inverted) {
        if (inverted !== this.inverted) this.path = [];
        Object.assign(this, { counts, inverted, cursor: null, leastRows: 0, windowRows: 0, mustScroll: true });
        this.root = { node: ROOT, depth: 0, total: counts.samples, waiting: counts.waiting[ROOT], stacks: [], isOnPath: true };
        if (inverted) counts.self.forEach((samples, node) => samples && this.root.stacks.push(node, node));
        this.focus = this.root;
        for (let child; (child = this.children(this.focus).find((box) => box.isOnPath));) this.focus = child;
    }

    /** Zooms to a node, even one that --min hides. */
    goTo(node) {
        this.path = pathTo(node, this.counts, this.inverted);
        this.show(this.counts, this.inverted);
    }

    children(box) {
        box.children ??= (this.inverted ? callersOf : calleesOf)(box, this.counts)
            .map((child) => Object.assign(child, { parent: box, depth: box.depth + 1, isOnPath: box.isOnPath && child.frame === this.path[box.depth] }))
            .filter((child) => child.total >= (child.isOnPath ? 1 : this.counts.least))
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
        const wideRows = rows.findLastIndex((row) => row.reduce((sum, place) => sum + place.width, 0) >= WIDE_SHARE * width) + 1;
        this.windowRows = Math.min(this.leastRows, Math.max(this.windowRows, wideRows + SPARE_ROWS));
    }

    /** Scrolls no further than it takes to show that box, with a few rows on each side. Scrolling counts from the root. */
    reveal(box) {
        const offset = ROW * Math.max(0, this.rows.findIndex((row) => row[0].box.depth === box.depth));
        const { clientHeight, scrollTop } = this.window, margin = Math.min(SPARE_ROWS * ROW, (clientHeight - ROW) / 2);
        const distance = Math.max(0, offset + ROW + margin - clientHeight, Math.min(offset - margin, Math.abs(scrollTop)));
        this.window.scrollTop = this.inverted ? distance : -distance;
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
        this.window.classList.toggle('upright', !this.inverted);
        this.layOut();
        this.window.style.height = `${ROW * this.windowRows}px`;
        const context = prepareCanvas(this.canvas, ROW * this.leastRows);
        context.strokeStyle = cssColour('ink');
        context.lineWidth = 2;
        this.rows.forEach((row, i) => row.forEach((place) => this.drawBox(context, place, this.topOf(i))));

        if (this.mustScroll) this.reveal(this.cursor ?? this.focus);
        this.mustScroll = false;
        byId('deeper').hidden = this.window.scrollHeight <= this.window.clientHeight;
        byId('unzoom').disabled = !this.path.length;
        const isLost = this.focus.depth < this.path.length;
        byId('details').textContent = this.describe(this.cursor ?? this.focus).replace('\n', ': ')
            + (isLost ? `. The zoom is on ${frameName(this.path.at(-1))}, which has no samples here.` : '');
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
        this.path = [];
        for (let at = box; at.parent; at = at.parent) this.path.push(at.frame);
        this.path.reverse();
        this.mustScroll = !box.parent || Boolean(this.cursor);
        this.draw();
        this.onZoom(box.parent ? box.frame : null);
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
            this.mustScroll = true;
            this.draw();
        }
    }
}
