// The stack DAG, and its counts within a span of time. A node comes after its parent.
/* global data, IDLE, QUEUED, isRunning, isWaiting, isBlocked */
/* exported frameName, ROOT, parentOf, frameOf, firstChild, nextSibling, isOutermost, eachSpell, eachTally, makeFilter,
   countSamples, nodesUnder, hasRounds, tallies, allSamples */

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

/** Whether a column's samples can be turned into threads. A source that has only sums knows no rounds. */
const hasRounds = (column) => Boolean(data.runs[data.columns[column].run].hasRounds && data.columns[column].rounds);

/** @typedef {{node: number, activity: number, thread: number, wait: number}} Tally */
/** @type {Tally[]} */
const tallies = data.waitOf.map((wait, i) => ({ node: data.tallies[3 * i], activity: data.tallies[3 * i + 1], thread: data.tallies[3 * i + 2], wait }));

/**
 * A spell is a thread's stay in one stack and activity: so many samples in each of some columns.
 * @param {(tally: Tally, first: number, end: number, samples: number) => void} visit
 */
function eachSpell(visit) {
    const { spells } = data;
    for (let i = 0; i < spells.length; i += 4) visit(tallies[spells[i]], spells[i + 1], spells[i + 1] + spells[i + 2], spells[i + 3]);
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

const FILTERS = {
    all: () => true,
    running: isRunning,
    queued: (activity) => activity === QUEUED,
    blocked: isBlocked,
    waiting: isWaiting,
};

/** @returns {(activity: number) => boolean} */
const makeFilter = (name, hidesIdle) => (activity) => FILTERS[name](activity) && !(hidesIdle && activity === IDLE);

/** For each node: the samples that end there, and those that pass it; all, the waiting and the running ones. */
function countSamples([from, to], keeps) {
    const [self, selfWaiting, running] = [0, 0, 0].map(() => new Float64Array(nodeCount + 1));
    eachTally((column) => column >= from && column < to, ({ node, activity }, samples) => {
        if (!keeps(activity)) return;
        self[node] += samples;
        if (isWaiting(activity)) selfWaiting[node] += samples;
        if (isRunning(activity)) running[node] += samples;
    });
    const total = self.slice(), waiting = selfWaiting.slice();
    for (const sums of [total, waiting, running])
        for (let node = nodeCount - 1; node >= 0; node--) sums[parentOf[node]] += sums[node];
    const samples = total[ROOT];
    // --min is a share, so it follows the count.
    return { self, selfWaiting, total, waiting, running, samples, least: Math.max(1, data.least * samples / allSamples) };
}

/** For each node, whether its stack has one of the marked frames. */
function nodesUnder(marked) {
    const inside = new Uint8Array(nodeCount + 1);
    for (let node = 0; node < nodeCount; node++) inside[node] = inside[parentOf[node]] || marked[frameOf[node]];
    return inside;
}

let allSamples = 0;
eachTally(() => true, (_, samples) => allSamples += samples);
