// The flame graph. A box finds its children only when they are to be drawn.
/* global data, byId, cssColour, spellCount, spellShare, prepareCanvas, fitText, pointIn, showTip,
   frameName, ROOT, parentOf, frameOf, firstChild, nextSibling, isOutermost, tallies, nodesUnder */
/* exported FlameGraph, nameOfBox */

const ROW = 18, MOST_ROWS = 500, MOST_CALLERS = 100, NARROWEST = 0.4;
/** The window on the graph is as tall as the rows that are this full, and a few more. */
const WIDE_SHARE = 0.1, SPARE_ROWS = 6;
/** For each node, whether any stack ends there. */
const isEnd = new Uint8Array(ROOT + 1);
for (const { node } of tallies) isEnd[node] = 1;

/**
 * @typedef {{frame: number, total: number, waiting: number, stacks: number[], parent?: Box, depth: number}} Box
 * `stacks` holds pairs of nodes: the one that has a stack's count, and the one at which the box stands in that stack.
 */

const nameOfBox = (box) => box.parent ? frameName(box.frame) : 'all';

class FlameGraph {
    /** @param {(path: string[] | null) => void} onZoom gets the names of the frames that lead to the box that the reader has chosen */
    constructor(onZoom) {
        Object.assign(this, { onZoom, canvas: byId('flame'), window: byId('flame-window'), leastRows: 0, windowRows: 0 });
        this.canvas.addEventListener('click', (event) => this.zoom(this.boxAt(event)));
        this.canvas.addEventListener('pointermove', (event) => showTip(event, this.describe(this.boxAt(event))));
        this.canvas.addEventListener('pointerleave', showTip);
        this.canvas.addEventListener('keydown', (event) => this.press(event));
    }

    /**
     * @param {number} start the function that the graph begins at, wherever that is called from; or -1 for whole stacks
     */
    show(counts, inverted, start) {
        Object.assign(this, { counts, inverted, start, cursor: null, leastRows: 0, windowRows: 0, mustScroll: true });
        this.root = { depth: 0, total: counts.samples, waiting: counts.waiting[ROOT], stacks: [ROOT, ROOT] };
    }

    /** The zoom follows the names as far as they have samples. It goes even where --min hides the boxes. */
    follow(path) {
        const before = this.focus;
        this.path = path;
        this.focus = this.start < 0 ? this.root : this.allChildren(this.root)[0] ?? this.root;
        this.isLost = this.start >= 0 && !this.focus.total;
        for (const name of path) {
            const child = this.allChildren(this.focus).find((box) => box.total && nameOfBox(box) === name);
            this.isLost ||= !child;
            if (this.isLost) break;
            this.focus = child;
        }
        if (this.focus === before) return;
        this.cursor &&= this.focus;
        this.mustScroll ||= !path.length || Boolean(this.cursor);
    }

    /** Whether a pair's count is of the stacks that end at its node, and not of all that pass it. */
    get countsEnds() {
        return this.inverted && this.start < 0;
    }

    /** Calls `add` with each pair of the box's children. */
    eachStep(box, add) {
        if (!box.parent && (this.inverted || this.start >= 0)) {
            frameOf.forEach((frame, node) => (this.start < 0 ? isEnd[node] : frame === this.start && isOutermost[node]) && add(node, node));
            return;
        }
        for (let i = 0; i < box.stacks.length; i += 2) {
            const node = box.stacks[i + 1];
            if (!this.inverted)
                for (let child = firstChild[node]; child >= 0; child = nextSibling[child]) add(child, child);
            else if (parentOf[node] !== ROOT) add(box.stacks[i], parentOf[node]);
        }
    }

    /** @returns {Box[]} with those that have no samples now */
    allChildren(box) {
        if (box.children) return box.children;
        const { counts } = this, [totals, waits] = this.countsEnds ? [counts.self, counts.selfWaiting] : [counts.total, counts.waiting];
        const boxes = new Map();
        this.eachStep(box, (counted, node) => {
            const frame = frameOf[node];
            if (!boxes.has(frame)) boxes.set(frame, { frame, total: 0, waiting: 0, stacks: [], parent: box, depth: box.depth + 1 });
            const child = boxes.get(frame);
            child.total += totals[counted];
            child.waiting += waits[counted];
            child.stacks.push(counted, node);
        });
        return box.children = [...boxes.values()].sort((a, b) => nameOfBox(a) < nameOfBox(b) ? -1 : 1);
    }

    children(box) {
        return this.allChildren(box).filter((child) => child.total >= this.counts.least);
    }

    /** For each node, whether the samples that end there are in the box that is zoomed to; or null if that is all of them. */
    nodesInFocus() {
        if (!this.focus.parent) return null;
        const counted = new Uint8Array(ROOT + 1);
        for (let i = 0; i < this.focus.stacks.length; i += 2) counted[this.focus.stacks[i]] = 1;
        return this.countsEnds ? counted : nodesUnder((node) => counted[node]);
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
        const [, warm, cool] = box.parent && box.depth >= this.focus.depth ? data.frames[box.frame] : [null, '#d4d4d0', '#d4d4d0'];
        const shown = width > 2 ? width - 1 : width, running = shown * (1 - box.waiting / (box.total || 1));
        const matches = box.parent && this.marked?.[box.frame];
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
        byId('details').textContent = this.describe(this.cursor ?? this.focus).replace('\n', ': ')
            + (this.isLost ? `. The zoom is on ${this.path.at(-1) ?? frameName(this.start)}, which has no samples here.` : '');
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

    /** A zoom to the root gives null, which is to undo the choice of a function too. */
    zoom(box) {
        if (!box) return;
        const path = [];
        for (let at = box; at.depth > (this.start < 0 ? 0 : 1); at = at.parent) path.unshift(nameOfBox(at));
        this.onZoom(box.parent ? path : null);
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
        if (event.key === 'Enter' || (event.key === 'Escape' && this.focus.parent)) {
            event.stopPropagation();
            this.zoom(event.key === 'Enter' ? here : this.root);
        } else if (event.key in moves) {
            event.preventDefault();
            this.cursor = moves[event.key] ?? here;
            this.mustScroll = true;
            this.draw();
        }
    }
}
