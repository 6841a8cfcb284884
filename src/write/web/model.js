// The stack DAG, and its counts within a span of time. A node comes after its parent.
/* global data, IDLE, QUEUED, isRunning, isWaiting, isBlocked, activityLabel */
/* exported frameName, ROOT, parentOf, frameOf, firstChild, nextSibling, isOutermost, kinds, threads, tallies, FACETS,
   ACTIVITY_FILTERS, eachSpell, eachTally, sumColumns, hidesIdle, makeFilter, countSamples, nodesUnder, allSamples */

const frameName = (frame) => data.frames[frame][0];
const nodeCount = data.nodes.length / 2;
/** The parent of all outermost nodes. */
const ROOT = nodeCount;
const parentOf = new Int32Array(nodeCount), frameOf = new Int32Array(nodeCount);
const firstChild = new Int32Array(nodeCount + 1).fill(-1), nextSibling = new Int32Array(nodeCount);

for (let node = 0; node < nodeCount; node++) {
    const parent = data.nodes[2 * node] ? node - data.nodes[2 * node] : ROOT;
    parentOf[node] = parent;
    frameOf[node] = data.nodes[2 * node + 1];
    nextSibling[node] = firstChild[parent];
    firstChild[parent] = node;
}

/** Whether no caller of a node has its frame. Recursion is counted only there. */
const isOutermost = new Uint8Array(nodeCount);
for (let node = firstChild[ROOT], open = new Int32Array(data.frames.length); node >= 0;) {
    isOutermost[node] = open[frameOf[node]]++ === 0;
    let next = firstChild[node];
    for (; next < 0 && node !== ROOT; node = parentOf[node]) {
        open[frameOf[node]]--;
        next = nextSibling[node];
    }
    node = next;
}

/** @typedef {{activity: number, wait: string, statement: string, user: string, database: string}} Kind */
/** @typedef {{id: number, name: string, number: number, isConnection: boolean, label: string}} Thread */
/** @typedef {{id: number, node: number, kind: Kind, thread: Thread}} Tally */

/** Makes a value of each `size` numbers of a flat list. */
const unflatten = (numbers, size, read) => Array.from({ length: numbers.length / size }, (_, id) => read(id, ...numbers.slice(size * id, size * id + size)));

/** @type {Kind[]} */
const kinds = unflatten(data.kinds, 5, (_, activity, ...places) => {
    const [wait, statement, user, database] = places.map((place) => data.texts[place]);
    return { activity, wait, statement, user, database };
});
/** @type {Thread[]} */
const threads = unflatten(data.threads, 3, (id, place, number, isConnection) => {
    const name = data.texts[place] || 'threads';
    return { id, name, number, isConnection: Boolean(isConnection), label: number ? `${name}${isConnection ? ' ' : '-'}${number}` : name };
});
/** @type {Tally[]} */
const tallies = unflatten(data.tallies, 3, (id, node, kind, thread) => ({ id, node: node < 0 ? ROOT : node, kind: kinds[kind], thread: threads[thread] }));

/** What the samples can be told apart by. Each gives a tally's value, which is '' where it has none. */
const FACETS = {
    activity: ({ kind }) => activityLabel(kind.activity),
    wait: ({ kind }) => kind.wait,
    statement: ({ kind }) => kind.statement,
    user: ({ kind }) => kind.user,
    database: ({ kind }) => kind.database,
    connection: ({ thread }) => thread.isConnection ? thread.label : '',
};

/**
 * A spell is a tally's stay: so many samples in each of some columns.
 * @param {(tally: Tally, first: number, end: number, samples: number) => void} visit
 */
function eachSpell(visit) {
    const { spells } = data;
    for (let i = 0, first = 0; i < spells.length; i += 4) {
        first += spells[i + 1];
        visit(tallies[spells[i]], first, first + spells[i + 2], spells[i + 3]);
    }
}

/**
 * Visits the spells in some columns, each with all the samples that it has in those.
 * @param {(column: number) => boolean} isCounted
 * @param {(tally: Tally, samples: number) => void} visit
 */
function eachTally(isCounted, visit) {
    const countedBefore = [0];
    data.columns.forEach((_, column) => countedBefore.push(countedBefore[column] + isCounted(column)));
    eachSpell((tally, first, end, samples) => {
        const columns = countedBefore[end] - countedBefore[first];
        if (columns) visit(tally, samples * columns);
    });
}

/**
 * Adds up the samples of each column, in several series.
 * @param {(tally: Tally) => number} seriesOf gives a tally's series, or -1 to leave it out
 * @returns {Float64Array[]}
 */
function sumColumns(count, seriesOf) {
    const series = Array.from({ length: count }, () => new Float64Array(data.columns.length + 1));
    eachSpell((tally, first, end, samples) => {
        const changes = series[seriesOf(tally)];
        if (!changes) return;
        changes[first] += samples;
        changes[end] -= samples;
    });
    for (const changes of series)
        for (let column = 1; column < changes.length; column++) changes[column] += changes[column - 1];
    return series;
}

const ACTIVITY_FILTERS = {
    '': () => true,
    running: isRunning,
    queued: (activity) => activity === QUEUED,
    blocked: isBlocked,
    waiting: isWaiting,
};

/** A server's idle connections would fill the graph, so there they are hidden at first. */
const hidesIdleAtFirst = threads.some(({ isConnection }) => isConnection) && kinds.some(({ activity }) => activity !== IDLE);
const hidesIdle = (view) => view.idle ? view.idle === 'hidden' : hidesIdleAtFirst;

/**
 * A filter by a facet leads from a ranking, which counts only active threads, so it does too.
 * @param {Record<string, string>} view as in address.js
 * @returns {Uint8Array} for each tally, whether it passes
 */
function makeFilter(view) {
    const facets = Object.keys(FACETS).filter((facet) => facet in view), hasActivity = ACTIVITY_FILTERS[view.state ?? ''];
    const [period, link] = (view.finding ?? '').split('.').map(Number), linked = data.periods[period]?.links[link];
    const inFinding = linked && new Set(linked), isActiveOnly = hidesIdle(view) || facets.length > 0;
    return Uint8Array.from(tallies, (tally) => hasActivity(tally.kind.activity) && !(isActiveOnly && tally.kind.activity === IDLE)
        && facets.every((facet) => FACETS[facet](tally) === view[facet]) && (!inFinding || inFinding.has(tally.id)));
}

/** For each node: the samples that end there, and those that pass it; all, the waiting and the running ones. */
function countSamples([from, to], passes) {
    const [self, selfWaiting, running] = [0, 0, 0].map(() => new Float64Array(nodeCount + 1));
    eachTally((column) => column >= from && column < to, ({ id, node, kind }, samples) => {
        if (!passes[id]) return;
        self[node] += samples;
        if (isWaiting(kind.activity)) selfWaiting[node] += samples;
        if (isRunning(kind.activity)) running[node] += samples;
    });
    const total = self.slice(), waiting = selfWaiting.slice();
    for (const sums of [total, waiting, running])
        for (let node = nodeCount - 1; node >= 0; node--) sums[parentOf[node]] += sums[node];
    const samples = total[ROOT];
    // --min is a share, so it follows the count.
    return { self, selfWaiting, total, waiting, running, samples, least: Math.max(1, data.least * samples / allSamples) };
}

/**
 * For each node, whether it or one of its callers is marked.
 * @param {(node: number) => boolean} isMarked
 */
function nodesUnder(isMarked) {
    const inside = new Uint8Array(nodeCount + 1);
    for (let node = 0; node < nodeCount; node++) inside[node] = inside[parentOf[node]] || isMarked(node);
    return inside;
}

let allSamples = 0;
eachTally(() => true, (_, samples) => allSamples += samples);
