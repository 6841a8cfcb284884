// The columns of time that the charts share, and the span of those that is selected.
/* global data, cssColour, spellMoment, prepareCanvas, pointIn, showTip, stallAt, drawStalls */
/* exported columnCount, Timeline, spellSpan */

const columnCount = data.columns.length;
/** Under a chart: the marks of the stalls, and then the times. */
const MARKS = data.stalls.length ? 10 : 0, AXIS = MARKS + 22;
/** The columns that know their time come first. */
const timedCount = data.columns.findLastIndex((column) => column.from > 0) + 1;
const timedLength = timedCount ? data.columns[timedCount - 1].to - data.columns[0].from : 0;

function spellTimes(from, to) {
    const columns = data.columns.slice(from, to), isBrief = columns.some((column) => column.to - column.from < 1000);
    // Runs can overlap, so the last column need not end last.
    const [first, last] = [Math.min(...columns.map((column) => column.from)), Math.max(...columns.map((column) => column.to))]
        .map((time) => spellMoment(time).slice(0, isBrief ? 23 : 19));
    return first === last ? first : `${first} to ${last.slice(0, 10) === first.slice(0, 10) ? last.slice(11) : last}`;
}

function spellSpan(from, to) {
    const [first, last] = [Math.max(from, timedCount) - timedCount + 1, to - timedCount];
    const steps = last > first ? `steps ${first} to ${last}` : `step ${last}`;
    if (from >= timedCount) return `Undated ${steps}`;
    return spellTimes(from, Math.min(to, timedCount)) + (to > timedCount ? ` and undated ${steps}` : '');
}

class Timeline {
    constructor(onSelect) {
        Object.assign(this, { onSelect, anchor: null, end: null });
    }

    /** The first column, and the one after the last. */
    get span() {
        return this.anchor === null ? [0, columnCount] : [Math.min(this.anchor, this.end), Math.max(this.anchor, this.end) + 1];
    }

    select(anchor, end) {
        if (anchor === this.anchor && end === this.end) return;
        Object.assign(this, { anchor, end });
        this.onSelect();
    }

    /** @param {(column: number, y: number) => string} describe gives the tip for a place on the canvas */
    listen(canvas, describe) {
        const clamp = (column) => Math.max(0, Math.min(columnCount - 1, column));
        const columnAt = (event) => clamp(Math.floor((pointIn(canvas, event).x - this.gutter) / this.step));
        const markAt = (event) => MARKS && pointIn(canvas, event).y >= canvas.clientHeight - AXIS && stallAt(pointIn(canvas, event).x, this);
        canvas.addEventListener('pointerdown', (event) => {
            if (event.button || pointIn(canvas, event).x < this.gutter) return;
            const stall = markAt(event);
            if (stall) return this.select(stall.first, stall.last);
            canvas.setPointerCapture(event.pointerId);
            this.select(event.shiftKey ? this.anchor ?? 0 : columnAt(event), columnAt(event));
        });
        canvas.addEventListener('pointermove', (event) => {
            const column = columnAt(event), text = markAt(event)?.reason ?? describe(column, pointIn(canvas, event).y);
            if (canvas.hasPointerCapture(event.pointerId)) this.select(this.anchor, column);
            const { kind } = data.runs[data.columns[column].run];
            showTip(event, text && `${spellSpan(column, column + 1)}${kind && ` (${kind})`}\n${text}`);
        });
        canvas.addEventListener('pointerleave', showTip);
        canvas.addEventListener('keydown', (event) => {
            const leap = Math.ceil(columnCount / 20);
            const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -leap, PageDown: leap, Home: -columnCount, End: columnCount }[event.key];
            if (event.key === 'Escape') this.select(null, null);
            if (!move) return;
            event.preventDefault();
            const column = clamp((this.end ?? -1) + move);
            this.select(event.shiftKey ? this.anchor ?? 0 : column, column);
        });
    }

    /** Calls back for each column; or where they are finer than pixels, for the strongest in each. */
    eachCell(strength, paint) {
        for (let column = 0; column < columnCount;) {
            const x = Math.round(this.gutter + column * this.step);
            let best = column, next = x;
            for (; next === x && column < columnCount; next = Math.round(this.gutter + ++column * this.step))
                if (strength(column) > strength(best)) best = column;
            paint(best, x, next - x - (this.step > 8 ? 1 : 0));
        }
    }

    drawAxis(context, top) {
        const [start, end] = timedLength > 86400000 ? [5, 16] : timedLength > 3600000 ? [11, 16] : timedLength > 20000 ? [11, 19] : [11, 22];
        context.textAlign = 'left';
        context.fillStyle = cssColour('faint');
        for (let column = 0; column < columnCount; column += Math.ceil(110 / this.step)) {
            const x = Math.round(this.gutter + column * this.step);
            const label = column < timedCount ? spellMoment(data.columns[column].from).slice(start, end) : `step ${column - timedCount + 1}`;
            if (context.measureText(label).width + 4 > (columnCount - column) * this.step) break;
            context.fillRect(x, top, 1, 14);
            context.fillText(label, x + 4, top + 11);
        }
    }

    /** Where a run of many columns ends, time can leap. */
    drawSeams(context, height) {
        if (columnCount === data.runs.length || data.runs.length * 12 > columnCount * this.step) return;
        context.fillStyle = cssColour('ink');
        for (let column = 1; column < columnCount; column++)
            if (data.columns[column].run !== data.columns[column - 1].run) context.fillRect(Math.round(this.gutter + column * this.step) - 1, 0, 1, height);
    }

    drawSelection(context, height) {
        const [left, right] = this.span.map((column) => this.gutter + column * this.step);
        context.strokeStyle = cssColour('accent');
        context.lineWidth = 2;
        context.fillStyle = `${cssColour('paper')}99`;
        context.fillRect(this.gutter, 0, left - this.gutter, height);
        context.fillRect(right, 0, columnCount * this.step, height);
        context.strokeRect(left - 1, 1, right - left + 1, height - 2);
    }

    /** Has `paint` draw a chart of that height, with labels that end at the gutter, and adds what all charts have. */
    draw(canvas, height, paint) {
        this.gutter = Math.min(190, Math.round(canvas.clientWidth / 4));
        this.step = (canvas.clientWidth - this.gutter) / columnCount;
        const context = prepareCanvas(canvas, height + AXIS);
        context.textAlign = 'right';
        paint(context);
        this.drawSeams(context, height);
        drawStalls(context, this, height + 2, MARKS - 4);
        this.drawAxis(context, height + MARKS);
        if (this.anchor !== null) this.drawSelection(context, height);
    }
}
