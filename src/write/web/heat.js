// The two heat maps. They share their columns, and the span of those that is selected.
/* global data, STATES, RUNNING, DISK, LOCK, byId, cssColour, spellCount, spellMoment, addKey, prepareCanvas,
   fitText, pointIn, showTip, eachSpell */
/* exported HeatMaps, spellSpan */

const columnCount = data.columns.length;
const AXIS = 22, BAND = 13, GROUP_BAND = 30, CPU_ROW = 11, CPU_BUCKETS = 11;
const MOST_BANDS = 32, MOST_GROUPS = 8;
const STACKING = [LOCK, DISK, RUNNING, 4, 0, 2];
const hasTimes = data.columns.every((column) => column.from > 0);

function spellSpan(from, to) {
    if (!hasTimes) return to - from > 1 ? `Steps ${from + 1} to ${to}` : `Step ${to}`;
    const brief = data.columns.at(-1).to - data.columns[0].from < 1000 * columnCount;
    const [first, last] = [data.columns[from].from, data.columns[to - 1].to].map((time) => spellMoment(time).slice(0, brief ? 23 : 19));
    return first === last ? first : `${first} to ${last.slice(0, 10) === first.slice(0, 10) ? last.slice(11) : last}`;
}

/** The threads that did most get a band each. The others share one by name, or at last one for all. */
function chooseBands() {
    const threads = data.threads.map(([name, tid], id) => ({ id, name: name || 'threads', tid, active: 0, samples: 0 }));
    eachSpell((node, state, thread, first, end, samples) => {
        threads[thread].samples += samples * (end - first);
        if (STATES[state] !== 'sleeping') threads[thread].active += samples * (end - first);
    });
    const byActivity = (a, b) => b.active - a.active || b.samples - a.samples || a.tid - b.tid;
    const bands = [], groups = new Map();
    for (const thread of threads.filter((each) => each.samples).sort(byActivity)) {
        if (thread.tid && bands.length < MOST_BANDS && (thread.active || threads.length <= MOST_BANDS)) {
            bands.push({ label: `${thread.name}-${thread.tid}`, members: [thread], height: BAND });
            continue;
        }
        const name = thread.name.replace(/\d+$/, '*');
        const key = groups.has(name) || groups.size < MOST_GROUPS ? name : 'other threads';
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push(thread);
    }
    for (const [name, members] of groups) {
        const alone = members.length === 1, { tid } = members[0];
        const label = alone ? members[0].name + (tid ? `-${tid}` : '') : tid ? `${members.length} \u00d7 ${name}` : name;
        bands.push({ label, members, height: alone && tid ? BAND : GROUP_BAND });
    }
    return bands;
}

/** Gives each band its place, and its samples by state and column. */
function fillBands(bands) {
    const bandOf = [];
    let top = 0;
    for (const band of bands) {
        band.samples = STATES.map(() => new Float64Array(columnCount + 1));
        band.top = top;
        top += band.height;
        for (const thread of band.members) bandOf[thread.id] = band;
    }
    eachSpell((node, state, thread, first, end, samples) => {
        bandOf[thread].samples[state][first] += samples;
        bandOf[thread].samples[state][end] -= samples;
    });
    for (const changes of bands.flatMap((band) => band.samples))
        for (let column = 1; column < columnCount; column++) changes[column] += changes[column - 1];
    return top;
}

function mixColours(from, to, part) {
    const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
    return `rgb(${[1, 3, 5].map((at) => Math.round(channel(from, at) * (1 - part) + channel(to, at) * part))})`;
}

const spellBucket = (bucket) => bucket ? `${10 * bucket - 10} to ${10 * bucket}%` : 'none';

class HeatMaps {
    constructor(onSelect) {
        Object.assign(this, { onSelect, anchor: null, end: null, bands: chooseBands() });
        this.height = fillBands(this.bands);
        this.mostThreads = Math.max(...data.columns.map((column) => Math.max(0, ...column.cpu)));
        byId('time').hidden = columnCount < 2;
        byId('cpu-part').hidden = !this.mostThreads;
        for (const state of STACKING)
            if (this.bands.some((band) => band.samples[state].some((samples) => samples > 0)))
                addKey(byId('states'), `var(--${STATES[state]})`, state === LOCK ? 'on a lock' : STATES[state]);
        this.listen(byId('bands'), (column, y) => this.describeBand(column, y));
        this.listen(byId('cpu'), (column, y) => this.describeCpu(column, y));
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

    listen(canvas, describe) {
        const clamp = (column) => Math.max(0, Math.min(columnCount - 1, column));
        const columnAt = (event) => clamp(Math.floor((pointIn(canvas, event).x - this.gutter) / this.step));
        canvas.addEventListener('pointerdown', (event) => {
            if (event.button || pointIn(canvas, event).x < this.gutter) return;
            canvas.setPointerCapture(event.pointerId);
            this.select(event.shiftKey ? this.anchor ?? 0 : columnAt(event), columnAt(event));
        });
        canvas.addEventListener('pointermove', (event) => {
            const column = columnAt(event), text = describe(column, pointIn(canvas, event).y);
            if (canvas.hasPointerCapture(event.pointerId)) this.select(this.anchor, column);
            showTip(event, text && `${spellSpan(column, column + 1)}\n${text}`);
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

    describeBand(column, y) {
        const band = this.bands.find(({ top, height }) => y >= top && y < top + height);
        const rounds = data.columns[column].rounds;
        const parts = band && STACKING.filter((state) => band.samples[state][column])
            .map((state) => `${spellCount(band.samples[state][column] / (rounds || 1))} ${STATES[state]}`);
        return parts?.length ? `${band.label}: ${parts.join(', ')}` : '';
    }

    describeCpu(column, y) {
        const bucket = CPU_BUCKETS - 1 - Math.floor(y / CPU_ROW), threads = data.columns[column].cpu[bucket];
        return threads === undefined ? '' : `${spellCount(threads, 'thread')} used ${spellBucket(bucket)} of a CPU`;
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

    drawBands(context) {
        const colours = STATES.map(cssColour), faint = cssColour('faint');
        for (const { label, top, height, samples } of this.bands) {
            context.fillStyle = faint;
            context.fillText(fitText(label, this.gutter - 10), this.gutter - 8, top + height / 2);
            this.eachCell((column) => samples[LOCK][column] + samples[DISK][column] + samples[RUNNING][column], (column, x, width) => {
                const all = samples.reduce((sum, each) => sum + each[column], 0);
                let room = height - 1;
                for (const state of STACKING.filter((each) => samples[each][column])) {
                    const part = Math.min(room, Math.max(1, (height - 1) * samples[state][column] / all));
                    context.fillStyle = colours[state];
                    context.fillRect(x, top + (room -= part), width, part);
                }
            });
        }
    }

    drawCpu(context) {
        const [few, many, faint, panel] = ['few', 'many', 'faint', 'panel'].map(cssColour);
        const shade = (threads) => mixColours(few, many, Math.log1p(4 * threads) / Math.log1p(4 * this.mostThreads));
        byId('cpu-key').replaceChildren();
        for (let threads = 1; threads <= Math.max(1, this.mostThreads); threads *= this.mostThreads > 100 ? 10 : 3)
            addKey(byId('cpu-key'), shade(threads), spellCount(threads));
        for (let bucket = 0; bucket < CPU_BUCKETS; bucket++) {
            const y = CPU_ROW * (CPU_BUCKETS - 1 - bucket), threadsIn = (column) => data.columns[column].cpu[bucket] ?? 0;
            context.fillStyle = faint;
            if (bucket % 2 === 0) context.fillText(spellBucket(bucket), this.gutter - 8, y + CPU_ROW / 2 + 0.5);
            this.eachCell(threadsIn, (column, x, width) => {
                context.fillStyle = threadsIn(column) ? shade(threadsIn(column)) : panel;
                context.fillRect(x, y, width, CPU_ROW - 1);
            });
        }
    }

    drawAxis(context, top) {
        const length = data.columns.at(-1).from - data.columns[0].from;
        const [start, end] = length > 86400000 ? [5, 16] : length > 3600000 ? [11, 16] : length > 20000 ? [11, 19] : [11, 22];
        context.textAlign = 'left';
        context.fillStyle = cssColour('faint');
        for (let column = 0; (columnCount - column) * this.step > 90; column += Math.ceil(130 / this.step)) {
            const x = Math.round(this.gutter + column * this.step);
            context.fillRect(x, top, 1, 14);
            context.fillText(hasTimes ? spellMoment(data.columns[column].from).slice(start, end) : column + 1, x + 4, top + 11);
        }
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

    draw() {
        if (byId('time').hidden) return;
        const width = byId('bands').clientWidth;
        this.gutter = Math.min(190, Math.round(width / 4));
        this.step = (width - this.gutter) / columnCount;
        for (const [id, height, paint] of [['bands', this.height, this.drawBands], ['cpu', CPU_ROW * CPU_BUCKETS, this.drawCpu]]) {
            const context = prepareCanvas(byId(id), height + AXIS);
            context.textAlign = 'right';
            paint.call(this, context);
            this.drawAxis(context, height);
            if (this.anchor !== null) this.drawSelection(context, height);
        }
    }
}
