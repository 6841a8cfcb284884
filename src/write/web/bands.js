// The heat map of connections and threads by time, coloured by what they do.
/* global data, ACTIVITIES, STACKING, WAIT, IDLE, activityLabel, isBlocked, isRunning, byId, cssColour, spellCount, addKey, fitText,
   threads, eachTally, sumColumns, hasRounds, columnCount, Chart */
/* exported ThreadBands */

const BAND = 13, GROUP_BAND = 30, MOST_BANDS = 24, MOST_GROUPS = 8;
const roundsOf = (column) => data.columns[column].rounds || 1;

/** Those that did most in the span get a band each. The others share one by name, or at last one for all. */
function chooseBands([first, end], passes) {
    const all = threads.map((thread) => ({ ...thread, active: 0, samples: 0 }));
    eachTally((column) => column >= first && column < end, ({ id, kind, thread }, samples) => {
        if (!passes[id]) return;
        all[thread.id].samples += samples;
        if (kind.activity < WAIT) all[thread.id].active += samples;
    });
    const byActivity = (a, b) => b.active - a.active || b.samples - a.samples || a.number - b.number;
    const bands = [], groups = new Map();
    for (const thread of all.filter((each) => each.samples).sort(byActivity)) {
        if (thread.number && bands.length < MOST_BANDS && (thread.active || all.length <= MOST_BANDS)) {
            bands.push({ label: thread.label, members: [thread], height: BAND });
            continue;
        }
        const name = thread.name.replace(/\d+$/, '*');
        const key = groups.has(name) || groups.size < MOST_GROUPS ? name : 'other threads';
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push(thread);
    }
    for (const [name, members] of groups) {
        const alone = members.length === 1, { number, label } = members[0];
        bands.push({ label: alone ? label : number ? `${members.length} \u00d7 ${name}` : name, members, height: alone && number ? BAND : GROUP_BAND });
    }
    return bands;
}

/** Gives each band its place, and its samples by activity and column. Returns the height of all. */
function fillBands(bands, passes) {
    const placeOf = threads.map(() => -1), count = ACTIVITIES.length;
    bands.forEach(({ members }, place) => members.forEach(({ id }) => placeOf[id] = place));
    const series = sumColumns(bands.length * count, ({ id, kind, thread }) => passes[id] ? placeOf[thread.id] * count + kind.activity : -1);
    return bands.reduce((top, band, place) => Object.assign(band, { top, samples: series.slice(place * count, (place + 1) * count) }).height + top, 0);
}

/** It is a label's end, the number, that tells it from the others. */
function fitLabel(label, width) {
    const id = /[- ]\d+$/.exec(label)?.[0] ?? '', name = fitText(label.slice(0, label.length - id.length), width - 7.25 * id.length);
    return name ? name + id : id.slice(1);
}

class ThreadBands {
    constructor() {
        this.chart = new Chart('bands', 170, (column, y) => this.describe(column, y));
        byId('bands-part').hidden = columnCount < 2;
        if (threads.some(({ isConnection }) => isConnection)) byId('bands-title').textContent = 'Connections and threads by time';
    }

    /** The bands stay as they are while a span is being selected on them. */
    show(span, passes) {
        if (this.chart.drag) return;
        this.bands = chooseBands(span, passes);
        this.height = fillBands(this.bands, passes);
        this.shown = STACKING.filter((activity) => this.bands.some((band) => band.samples[activity].some((samples) => samples > 0)));
        byId('states').replaceChildren();
        for (const activity of this.shown) addKey(byId('states'), `var(--${ACTIVITIES[activity]})`, activityLabel(activity));
    }

    describe(column, y) {
        const band = this.bands.find(({ top, height }) => y >= top && y < top + height);
        const spell = (samples) => hasRounds(column) ? spellCount(samples / roundsOf(column)) : spellCount(samples, 'sample');
        const parts = band && this.shown.filter((activity) => band.samples[activity][column])
            .map((activity) => `${spell(band.samples[activity][column])} ${activityLabel(activity)}`);
        return parts?.length ? `${band.label}: ${parts.join(', ')}` : '';
    }

    paint(context) {
        const colours = ACTIVITIES.map(cssColour), faint = cssColour('faint'), { gutter } = this.chart;
        for (const { label, top, height, samples } of this.bands) {
            const sum = (keeps) => samples.filter((_, activity) => keeps(activity)).reduce((all, each) => all.map((count, column) => count + each[column]));
            const [all, blocked, running] = [() => true, isBlocked, isRunning].map(sum);
            // Without the idle threads, a band is full where it has most of the others, and at least one thread.
            const most = !this.shown.includes(IDLE) && Math.max(1, ...data.columns.map((_, column) => hasRounds(column) ? all[column] / roundsOf(column) : 0));
            context.fillStyle = faint;
            context.fillText(fitLabel(label, gutter - 10), gutter - 8, top + height / 2);
            this.chart.eachCell((column) => (2 * blocked[column] + running[column]) / roundsOf(column), (column, x, width) => {
                const full = most && hasRounds(column) ? most * roundsOf(column) : all[column];
                let room = height - 1;
                for (const activity of this.shown.filter((each) => samples[each][column])) {
                    const part = Math.min(room, Math.max(height / 10, (height - 1) * samples[activity][column] / full));
                    context.fillStyle = colours[activity];
                    context.fillRect(x, top + (room -= part), width, part);
                }
            });
        }
    }

    draw() {
        if (!byId('bands-part').hidden) this.chart.draw(this.height, (context) => this.paint(context));
    }
}
