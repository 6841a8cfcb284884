// Adds up what threads did in a span of time, by what they waited for. page_waits.c writes the data.
/* global data, UNKNOWN, QUEUED, IDLE, isRunning, frameName, frameOf, eachTally, eachSpell, hasRounds, columnCount, tallies */
/* exported groupWaits, largestFirst, findWorstStretch */

const holderLists = data.holders.map((list) => list.map((places) => {
    const [role, who, doing, detail] = places.map((place) => data.texts[place]);
    return { role, who, doing, detail };
}));
const waitDescriptions = data.waits.map((members) => {
    const [cause, object, statement, stack] = members.slice(0, 4).map((place) => data.texts[place]);
    const [holders, connection, isProcess, isDeadlock] = members.slice(4);
    return { cause, object, statement, stack, holders: holderLists[holders], connection, isProcess, isDeadlock };
});
/** For each tally that has any, who ended its waits. */
const wakingsOf = new Map();
for (const members of data.wakings) {
    const tally = tallies[members[0]], [who, statement, stack] = members.slice(1, 4).map((place) => data.texts[place]);
    const [isChained, waits, samples, longerWaits, total] = members.slice(4);
    if (!wakingsOf.has(tally)) wakingsOf.set(tally, []);
    wakingsOf.get(tally).push({ who, detail: [statement, stack].filter(Boolean).join('\n'), isChained, waits, samples, longerWaits, total });
}

/**
 * Groups go by their rank, and then by their size. `cause` ends the sentence "they waited for".
 * @returns {{rank: number, title: string, cause?: string}}
 */
function kindOf(activity, { cause, isDeadlock }) {
    if (isDeadlock) return { rank: 0, title: 'in a deadlock', cause: 'each other, in a deadlock' };
    if (cause) return { rank: 1, title: `waiting for ${cause}`, cause };
    if (activity === QUEUED) return { rank: 1, title: 'waiting for a CPU', cause: 'a CPU' };
    if (isRunning(activity)) return { rank: 1, title: 'running' };
    if (activity === UNKNOWN) return { rank: 2, title: 'not seen to wait, in a source that has no states' };
    return activity === IDLE ? { rank: 3, title: 'idle' } : { rank: 2, title: 'asleep, with no sign of trouble' };
}

/** Adds samples to the entry with that key, and returns it. `create` gives a new entry its other members. */
function addTo(entries, key, samples, create = () => ({})) {
    if (!entries.has(key)) entries.set(key, { key, samples: 0, ...create() });
    const entry = entries.get(key);
    entry.samples += samples;
    return entry;
}

const largestFirst = (entries) => [...entries.values()].sort((a, b) => b.samples - a.samples || (a.key < b.key ? -1 : 1));

/** Wakings have no times, so those of a tally count once, however much of it lies in the span. */
function addWakers(group, tally) {
    if (!wakingsOf.has(tally) || group.woken.has(tally)) return;
    group.woken.add(tally);
    for (const { who, detail, isChained, waits, samples, longerWaits, total } of wakingsOf.get(tally)) {
        const waker = addTo(group.wakers, who, samples, () => ({ waits: 0, chainedWaits: 0, longerWaits: 0, total: 0, details: new Map() }));
        waker.waits += waits;
        waker.chainedWaits += isChained ? waits : 0;
        waker.longerWaits += longerWaits;
        waker.total += total;
        addTo(waker.details, detail, samples);
    }
}

function addToGroup(group, tally, wait, samples) {
    addWakers(group, tally);
    const [name, tid] = data.threads[tally.thread];
    const crowd = addTo(group.crowds, wait.statement || name || 'thread', samples, () => ({ connections: new Set(), tids: new Set() }));
    if (wait.connection) crowd.connections.add(wait.connection);
    if (tid) crowd.tids.add(tid);
    crowd.areProcesses ||= wait.isProcess;
    if (wait.object) addTo(group.objects, wait.object, samples);
    if (tally.activity !== IDLE) {
        const stack = addTo(group.stacks, wait.stack || frameName(frameOf[tally.node]), samples, () => ({ most: 0 }));
        if (samples > stack.most) Object.assign(stack, { most: samples, node: tally.node });
    }
    wait.holders.forEach(({ role, who, doing, detail }, place) => {
        const holder = addTo(group.holders, `${role} ${who}`, samples, () => ({ role, who, places: 0, doings: new Map() }));
        holder.places += place * samples;
        if (doing) addTo(holder.doings, `${doing}\n${detail}`, samples, () => ({ doing, detail }));
    });
}

/**
 * For each key that `keyOf` gives, the mean number of threads in each column.
 * @param {(kind: {rank: number, title: string, cause?: string}) => any} keyOf
 * @returns {Map<any, number[]>}
 */
function threadsByColumn(keyOf) {
    const all = new Map();
    eachSpell(({ activity, wait }, first, end, samples) => {
        const key = keyOf(kindOf(activity, waitDescriptions[wait]));
        if (!all.has(key)) all.set(key, new Float64Array(columnCount + 1));
        all.get(key)[first] += samples;
        all.get(key)[end] -= samples;
    });
    return new Map([...all].map(([key, changes]) => {
        let samples = 0;
        return [key, data.columns.map(({ rounds }, column) => {
            samples += changes[column];
            return hasRounds(column) ? samples / rounds : 0;
        })];
    }));
}

const threadsByTitle = threadsByColumn((kind) => kind.title);

/**
 * `rounds` turns samples into threads. It is 0 if the span has only sums; if it has some, those are left out.
 * @returns {{groups: object[], rounds: number, active: number, samples: number, skipsSums: boolean}}
 */
function groupWaits([from, to]) {
    let rounds = 0, skipsSums = false, active = 0, all = 0;
    for (let column = from; column < to; column++) {
        rounds += hasRounds(column) ? data.columns[column].rounds : 0;
        skipsSums ||= !hasRounds(column);
    }
    const groups = new Map();
    eachTally((column) => column >= from && column < to && (!rounds || hasRounds(column)), (tally, samples) => {
        const wait = waitDescriptions[tally.wait], kind = kindOf(tally.activity, wait);
        const group = addTo(groups, kind.title, samples,
            () => ({ ...kind, activity: tally.activity, crowds: new Map(), objects: new Map(), stacks: new Map(), holders: new Map(),
                wakers: new Map(), woken: new Set() }));
        addToGroup(group, tally, wait, samples);
        active += tally.activity === IDLE ? 0 : samples;
        all += samples;
    });
    for (const group of groups.values()) group.peak = Math.max(...threadsByTitle.get(group.title).slice(from, to));
    return { groups: largestFirst(groups).sort((a, b) => a.rank - b.rank), rounds, active, samples: all, skipsSums: skipsSums && rounds > 0 };
}

/** The first and last of the columns around the one with the most threads in a deadlock, or else held up; null if none stand out. */
function findWorstStretch() {
    const byRank = threadsByColumn((kind) => kind.cause && kind.rank), threads = byRank.get(0) ?? byRank.get(1) ?? [0];
    const most = Math.max(...threads);
    let first = threads.indexOf(most), last = first;
    while (threads[first - 1] > 0.6 * most) first--;
    while (threads[last + 1] > 0.6 * most) last++;
    return most > 0 && last - first + 1 < columnCount ? [first, last] : null;
}
