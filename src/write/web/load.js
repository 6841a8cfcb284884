// The chart of the load: how many threads were active over time, stacked by one facet.
/* global data, ACTIVITIES, STACKING, IDLE, activityLabel, byId, make, makeButton, cssColour, spellCount, spellZone, FACETS, tallies, eachSpell,
   sumColumns, columnCount, datedCount, columns, hasRounds, view, go, Chart */
/* exported LoadChart */

const LOAD_HEIGHT = 220, MOST_LAYERS = 8;

/** @typedef {{value: string | null, label: string, colour: string}} Layer whose colour is the name of one in report.css */

/** @returns {Layer[]} */
function layersOfActivities(counts) {
    const present = new Set(tallies.filter(counts).map(({ kind }) => kind.activity));
    return STACKING.filter((activity) => present.has(activity))
        .map((activity) => ({ value: activityLabel(activity), label: activityLabel(activity), colour: ACTIVITIES[activity] }));
}

/** The values that fill most of the chart's columns, which a stall has many of; and one for the rest. @returns {Layer[]} */
function layersOfValues(facet, counts) {
    const sizes = new Map();
    eachSpell((tally, first, end, samples) => {
        const value = FACETS[facet](tally);
        if (counts(tally)) sizes.set(value, (sizes.get(value) ?? 0) + samples * (end - first) / (data.columns[first].rounds || 1));
    });
    const values = [...sizes.keys()].filter(Boolean).sort((a, b) => sizes.get(b) - sizes.get(a));
    return [...values.slice(0, MOST_LAYERS).map((value, place) => ({ value, label: value, colour: `series-${place}` })),
        ...values.length > MOST_LAYERS ? [{ value: null, label: `${spellCount(values.length - MOST_LAYERS, 'other')}`, colour: 'unknown' }] : [],
        ...sizes.has('') ? [{ value: '', label: `no ${facet}`, colour: 'wait' }] : []];
}

/** The step between the labels of a scale up to `most`: 1, 2 or 5 times a power of ten. */
function scaleStep(most) {
    const power = 10 ** Math.floor(Math.log10(most / 4));
    return power * [1, 2, 5, 10].find((factor) => factor * power >= most / 4);
}

class LoadChart {
    constructor() {
        this.chart = new Chart('load', 48, (column) => this.describe(column));
        this.countsThreads = columns.some((_, column) => hasRounds(column));
        byId('time').hidden = columnCount < 2;
        byId('load-title').textContent = `Active ${this.countsThreads ? 'threads' : 'samples'} by`;
        for (const option of byId('by').options) option.disabled = !tallies.some(FACETS[option.value]);
        byId('by').addEventListener('change', () => go({ by: byId('by').value }));
    }

    /** @param {Uint8Array} passes for each tally, whether the filters keep it */
    show(passes) {
        const facet = view.by ?? 'activity', counts = ({ id, kind }) => passes[id] && kind.activity !== IDLE;
        this.layers = facet === 'activity' ? layersOfActivities(counts) : layersOfValues(facet, counts);
        const places = new Map(this.layers.map(({ value }, place) => [value, place]));
        this.series = sumColumns(this.layers.length, (tally) => counts(tally) ? places.get(FACETS[facet](tally)) ?? places.get(null) : -1);
        byId('by').value = facet;
        byId('load-key').replaceChildren(...this.layers.map(({ value, label, colour }) => {
            const swatch = make('i');
            swatch.style.background = `var(--${colour})`;
            return Object.assign(make('span', swatch, value === null ? label : makeButton(label, () => go({ [facet]: value }))), { title: label });
        }));
    }

    /** Sums among columns of threads have no common scale with those, so they are not drawn. */
    heightOf(samples, column) {
        return !this.countsThreads ? samples[column] : hasRounds(column) ? samples[column] / data.columns[column].rounds : 0;
    }

    describe(column) {
        const spell = (samples) => hasRounds(column) ? spellCount(samples[column] / data.columns[column].rounds) : spellCount(samples[column], 'sample');
        return this.series.flatMap((samples, place) => samples[column] ? [`${spell(samples)}  ${this.layers[place].label.slice(0, 120)}`] : [])
            .reverse().join('\n') || 'No thread was active.';
    }

    drawScale(context, most, yOf) {
        const { gutter, canvas } = this.chart, step = scaleStep(most);
        for (let count = 0; count * step <= most; count++) {
            const y = Math.round(yOf(count * step));
            context.fillStyle = cssColour('line');
            context.fillRect(gutter, y - 1, canvas.clientWidth - gutter, 1);
            context.fillStyle = cssColour('faint');
            context.fillText(spellCount(count * step), gutter - 6, Math.max(7, Math.min(y, LOAD_HEIGHT - 6)));
        }
    }

    /** The number can change with time, and is not known of older runs. */
    drawCpus(context, yOf) {
        const { first, end } = this.chart;
        Object.assign(context, { strokeStyle: cssColour('ink'), fillStyle: cssColour('ink'), lineWidth: 1, textAlign: 'left' });
        context.setLineDash([6, 4]);
        for (let column = first, next = first; column < end; column = next) {
            const { cpus } = data.columns[column], y = Math.round(yOf(cpus)) + 0.5, left = this.chart.edgesOf(column)[0];
            while (next < end && data.columns[next].cpus === cpus) next++;
            const right = this.chart.edgesOf(next - 1)[1];
            if (!cpus) continue;
            context.stroke(new Path2D(`M${left},${y}H${right}`));
            if (right - left > 80) context.fillText(spellCount(cpus, 'CPU'), left + 4, y - 8);
        }
        context.setLineDash([]);
    }

    paint(context) {
        const { first, end } = this.chart, colours = this.layers.map(({ colour }) => cssColour(colour));
        const totals = columns.map((_, column) => this.series.reduce((sum, samples) => sum + this.heightOf(samples, column), 0));
        const most = 1.1 * Math.max(1, ...totals.slice(first, end), ...data.columns.slice(first, end).map(({ cpus }) => cpus));
        const yOf = (threads) => LOAD_HEIGHT * (1 - threads / most);
        // What was recorded has a ground, so that a gap does not look like an idle time.
        context.fillStyle = cssColour('idle');
        this.chart.eachCell(() => 0, (_, x, width) => context.fillRect(x, 0, width, LOAD_HEIGHT));
        this.drawScale(context, most, yOf);
        this.chart.eachCell((column) => totals[column], (column, x, width) => {
            let below = 0;
            this.series.forEach((samples, place) => {
                const bottom = yOf(below), top = yOf(below += this.heightOf(samples, column));
                context.fillStyle = colours[place];
                context.fillRect(x, top, width, bottom - top);
            });
        });
        this.drawCpus(context, yOf);
        const zones = new Set(first < datedCount ? [first, Math.min(end, datedCount) - 1].map((column) => spellZone(columns[column].from)) : []);
        byId('zone').textContent = zones.size ? `Times are in ${[...zones].join(', then ')}.` : '';
    }

    draw() {
        if (!byId('time').hidden) this.chart.draw(LOAD_HEIGHT, (context) => this.paint(context));
    }
}
