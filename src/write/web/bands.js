// The heat map of threads by time, coloured by what they do.
/* global data, ACTIVITIES, UNKNOWN, QUEUED, LOCK, DISK, NETWORK, WAIT, IDLE, isBlocked, isRunning, byId, cssColour,
   spellCount, addKey, fitText, eachSpell, hasRounds, columnCount */
/* exported ThreadBands */

const BAND = 13, GROUP_BAND = 30, MOST_BANDS = 24, MOST_GROUPS = 8;
/** From the foot of a band upwards. */
const STACKING = [LOCK, DISK, NETWORK, QUEUED, ACTIVITIES.indexOf('cpu'), ACTIVITIES.indexOf('running'), UNKNOWN, WAIT, IDLE];
const ACTIVITY_LABELS = { unknown: 'state unknown', cpu: 'on a CPU', queued: 'queued for a CPU', wait: 'other wait' };
const roundsOf = (column) => data.columns[column].rounds || 1;
const labelOf = (activity) => ACTIVITY_LABELS[ACTIVITIES[activity]] ?? ACTIVITIES[activity];

/** The threads that did most get a band each. The others share one by name, or at last one for all. */
function chooseBands(hidesIdle) {
    const threads = data.threads.map(([name, tid], id) => ({ id, name: name || 'threads', tid, active: 0, samples: 0 }));
    eachSpell(({ activity, thread }, first, end, samples) => {
        if (!hidesIdle || activity !== IDLE) threads[thread].samples += samples * (end - first);
        if (activity < WAIT) threads[thread].active += samples * (end - first);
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

/** Gives each band its place, and its samples by activity and column. */
function fillBands(bands) {
    const bandOf = [];
    let top = 0;
    for (const band of bands) {
        band.samples = ACTIVITIES.map(() => new Float64Array(columnCount + 1));
        band.top = top;
        top += band.height;
        for (const thread of band.members) bandOf[thread.id] = band;
    }
    eachSpell(({ activity, thread }, first, end, samples) => {
        if (!bandOf[thread]) return;
        bandOf[thread].samples[activity][first] += samples;
        bandOf[thread].samples[activity][end] -= samples;
    });
    for (const changes of bands.flatMap((band) => band.samples))
        for (let column = 1; column < columnCount; column++) changes[column] += changes[column - 1];
    return top;
}

/** It is a label's end, the thread's id, that tells it from the others. */
function fitLabel(label, width) {
    const id = /-\d+$/.exec(label)?.[0] ?? '', name = fitText(label.slice(0, label.length - id.length), width - 7.25 * id.length);
    return name ? name + id : id.slice(1);
}

class ThreadBands {
    constructor(timeline) {
        this.timeline = timeline;
        byId('time').hidden = columnCount < 2;
        timeline.listen(byId('bands'), (column, y) => this.describe(column, y));
    }

    show(hidesIdle) {
        if (hidesIdle === this.hidesIdle) return;
        Object.assign(this, { hidesIdle, bands: chooseBands(hidesIdle) });
        this.height = fillBands(this.bands);
        this.shown = STACKING.filter((activity) => !(hidesIdle && activity === IDLE)
            && this.bands.some((band) => band.samples[activity].some((samples) => samples > 0)));
        byId('states').replaceChildren();
        for (const activity of this.shown) addKey(byId('states'), `var(--${ACTIVITIES[activity]})`, labelOf(activity));
    }

    describe(column, y) {
        const band = this.bands.find(({ top, height }) => y >= top && y < top + height);
        const spell = (samples) => hasRounds(column) ? spellCount(samples / roundsOf(column)) : spellCount(samples, 'sample');
        const parts = band && STACKING.filter((activity) => band.samples[activity][column])
            .map((activity) => `${spell(band.samples[activity][column])} ${labelOf(activity)}`);
        return parts?.length ? `${band.label}: ${parts.join(', ')}` : '';
    }

    paint(context) {
        const colours = ACTIVITIES.map(cssColour), faint = cssColour('faint'), { gutter } = this.timeline;
        for (const { label, top, height, samples } of this.bands) {
            const sum = (column, keeps) => samples.reduce((all, each, activity) => all + (keeps(activity) ? each[column] : 0), 0);
            // Without the idle threads, a band is full where it has most of the others.
            const most = this.hidesIdle && Math.max(...data.columns.map((_, column) =>
                hasRounds(column) ? sum(column, (activity) => activity !== IDLE) / roundsOf(column) : 0));
            context.fillStyle = faint;
            context.fillText(fitLabel(label, gutter - 10), gutter - 8, top + height / 2);
            this.timeline.eachCell((column) => 2 * sum(column, isBlocked) + sum(column, isRunning), (column, x, width) => {
                const all = this.hidesIdle && hasRounds(column) ? most * roundsOf(column) : sum(column, () => true);
                let room = height - 1;
                for (const activity of this.shown.filter((each) => samples[each][column])) {
                    const part = Math.min(room, Math.max(height / 10, (height - 1) * samples[activity][column] / all));
                    context.fillStyle = colours[activity];
                    context.fillRect(x, top + (room -= part), width, part);
                }
            });
        }
    }

    draw() {
        if (!byId('time').hidden) this.timeline.draw(byId('bands'), this.height, (context) => this.paint(context));
    }
}
