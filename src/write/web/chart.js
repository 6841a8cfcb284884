// What all charts by time share: an axis that is to scale, its gaps, the marks of the stalls, and the selecting of a span.
/* global data, byId, cssColour, prepareCanvas, pointIn, showTip, columnCount, columns, spellSpan, axisTicks, view, go, change, commit,
   spanIn, spellRange */
/* exported Chart, stalls */

/** The periods that are stalls, each with its place among all. */
const stalls = data.periods.map((period, id) => ({ ...period, id })).filter((period) => period.began);
/** In pixels. Under a chart are the marks of the stalls, and then the times. What is briefer is still drawn so wide. */
const MARKS = stalls.length ? 12 : 0, AXIS = MARKS + 22, THINNEST_COLUMN = 4, THINNEST_MARK = 6, TICK_DISTANCE = 100, DRAG = 4;

class Chart {
    /**
     * @param {number} widestGutter the room for labels at its left
     * @param {(column: number, y: number) => string} describe gives the tip for a place on it
     */
    constructor(id, widestGutter, describe) {
        Object.assign(this, { canvas: byId(id), widestGutter, describe, drag: null });
        for (const [type, listener] of Object.entries({ pointerdown: this.press, pointermove: this.move, pointerup: this.release, keydown: this.step }))
            this.canvas.addEventListener(type, listener.bind(this));
        this.canvas.addEventListener('pointerleave', showTip);
        this.canvas.addEventListener('keyup', () => commit());
    }

    xOf(time) {
        return this.gutter + (time - columns[this.first].from) * this.scale;
    }

    /** A column's left and right ends. It is widened only into a gap. */
    edgesOf(column) {
        const left = this.xOf(columns[column].from), next = column + 1 < this.end ? this.xOf(columns[column + 1].from) : Infinity;
        return [left, Math.max(this.xOf(columns[column].to), Math.min(left + THINNEST_COLUMN, next))];
    }

    /** The column at `x`; or in a gap, the nearest. */
    columnAt(x) {
        let column = this.first;
        while (column + 1 < this.end && this.edgesOf(column)[1] + this.edgesOf(column + 1)[0] <= 2 * x) column++;
        return column;
    }

    markOf({ began, ended }) {
        const [left, right] = [began, ended].map((time) => this.xOf(time / 1000)), more = Math.max(0, THINNEST_MARK - (right - left)) / 2;
        return [Math.max(this.gutter, left - more), right + more];
    }

    /** Of stalls whose marks overlap, this is the worst. */
    stallAt(x) {
        return stalls.filter((stall) => x >= this.markOf(stall)[0] && x <= this.markOf(stall)[1]).sort((a, b) => b.lostSeconds - a.lostSeconds)[0];
    }

    select(anchor, column) {
        this.cursor = [anchor, column];
        change({ span: spellRange([Math.min(anchor, column), Math.max(anchor, column) + 1]), finding: null });
    }

    /** The end of the selection that stays, and the one that moves. */
    get ends() {
        const span = spanIn(view.span);
        if (!span) return [this.first, this.first - 1];
        return this.cursor?.[1] === span[0] ? [span[1] - 1, span[0]] : [span[0], span[1] - 1];
    }

    press(event) {
        const { x } = pointIn(this.canvas, event);
        if (event.button || x < this.gutter) return;
        this.canvas.setPointerCapture(event.pointerId);
        this.drag = { x, anchor: event.shiftKey ? this.ends[0] : this.columnAt(x), hasMoved: event.shiftKey };
        this.move(event);
    }

    move(event) {
        const { x, y } = pointIn(this.canvas, event), column = this.columnAt(x), stall = this.stallAt(x), [left, right] = this.edgesOf(column);
        if (this.drag && this.canvas.hasPointerCapture(event.pointerId) && (this.drag.hasMoved ||= Math.abs(x - this.drag.x) >= DRAG))
            this.select(this.drag.anchor, column);
        const { kind } = data.columns[column], text = this.describe(column, y);
        const tip = x < left - DRAG || x > right + DRAG ? 'Nothing was recorded here.' : text && `${spellSpan(column, column + 1)}${kind ? ` (${kind})` : ''}\n${text}`;
        showTip(event, x >= this.gutter && [tip, stall && byId(`stall-${stall.id}`).textContent].filter(Boolean).join('\n'));
    }

    /** A click on a stall selects all of it, and a second click one step of it. */
    release() {
        if (!this.drag) return;
        const stall = this.stallAt(this.drag.x), range = stall && spellRange([stall.first, stall.end]);
        if (!this.drag.hasMoved && stall && range !== view.span) go({ span: range, finding: null });
        else if (!this.drag.hasMoved) this.select(this.drag.anchor, this.drag.anchor);
        this.drag = null;
        commit();
    }

    step(event) {
        const leap = Math.ceil((this.end - this.first) / 20);
        const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -columnCount, End: columnCount }[event.key];
        if (!move || event.altKey) return;
        event.preventDefault();
        const [anchor, from] = this.ends, column = Math.max(this.first, Math.min(this.end - 1, from + move));
        this.select(event.shiftKey ? anchor : column, column);
    }

    /** Calls back for each column; or where they are finer than pixels, for the strongest in each. */
    eachCell(strength, paint) {
        for (let column = this.first; column < this.end;) {
            const x = Math.round(this.edgesOf(column)[0]);
            let best = column, right = x;
            for (; column < this.end && Math.round(this.edgesOf(column)[0]) === x; column++) {
                best = strength(column) > strength(best) ? column : best;
                right = Math.round(this.edgesOf(column)[1]);
            }
            // Only the last of them can reach beyond that pixel.
            const isBrief = best < column - 1;
            paint(best, x, isBrief ? 1 : Math.max(1, right - x));
            if (isBrief && right > x + 1) paint(column - 1, x + 1, right - x - 1);
        }
    }

    drawAxis(context, top) {
        context.textAlign = 'left';
        context.fillStyle = cssColour('faint');
        for (const [time, label] of axisTicks(this.first, this.end, TICK_DISTANCE / this.scale)) {
            const x = Math.round(this.xOf(time));
            context.fillRect(x, top, 1, 14);
            if (x + 4 + context.measureText(label).width <= this.canvas.clientWidth) context.fillText(label, x + 4, top + 11);
        }
    }

    drawMarks(context, top) {
        context.fillStyle = cssColour('lock');
        for (const [left, right] of stalls.map((stall) => this.markOf(stall)))
            if (right > left) context.fillRect(left, top, right - left, MARKS - 4);
    }

    drawSelection(context, height, [first, end]) {
        const clamp = (x) => Math.max(this.gutter, Math.min(this.canvas.clientWidth, x));
        const [left, right] = [this.edgesOf(first)[0], this.edgesOf(end - 1)[1]].map(clamp);
        context.strokeStyle = cssColour('accent');
        context.lineWidth = 2;
        context.fillStyle = `${cssColour('paper')}99`;
        context.fillRect(this.gutter, 0, left - this.gutter, height);
        context.fillRect(right, 0, this.canvas.clientWidth, height);
        context.strokeRect(left - 2, 1, right - left + 4, height - 2);
    }

    /** Has `paint` draw a chart of that height, with labels that end at the gutter, and adds what all charts have. */
    draw(height, paint) {
        [this.first, this.end] = spanIn(view.window) ?? [0, columnCount];
        this.gutter = Math.min(this.widestGutter, Math.round(this.canvas.clientWidth / 4));
        this.scale = (this.canvas.clientWidth - this.gutter - THINNEST_COLUMN) / (columns[this.end - 1].to - columns[this.first].from || 1);
        const context = prepareCanvas(this.canvas, height + AXIS), span = spanIn(view.span);
        context.textAlign = 'right';
        paint(context);
        this.drawMarks(context, height + 3);
        this.drawAxis(context, height + MARKS);
        if (span) this.drawSelection(context, height, span);
    }
}
