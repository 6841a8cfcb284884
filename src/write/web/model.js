// The stack DAG, and its counts within a span of time. A node comes after its parent.
/* global data, RUNNING, DISK, LOCK */
/* exported frameName, parentOf, frameOf, firstChild, nextSibling, isOutermost, eachSpell, countSamples,
   countMatches */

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

/** A spell is a thread's stay in one stack and state: so many samples in each of some columns. */
function eachSpell(visit) {
    const { spells, tallies } = data;
    for (let i = 0; i < spells.length; i += 4) {
        const at = 3 * spells[i];
        visit(tallies[at], tallies[at + 1], tallies[at + 2], spells[i + 1], spells[i + 1] + spells[i + 2], spells[i + 3]);
    }
}

const STATE_FILTERS = {
    all: () => true,
    running: (state) => state === RUNNING,
    blocked: (state) => state === DISK || state === LOCK,
    waiting: (state) => state > RUNNING,
};

/** For each node: the samples that end there, and those that pass it; all, and the waiting ones. */
function countSamples(from, to, filter) {
    const self = new Float64Array(nodeCount + 1), selfWaiting = new Float64Array(nodeCount + 1);
    const keeps = STATE_FILTERS[filter];
    eachSpell((node, state, thread, first, end, samples) => {
        const count = keeps(state) ? samples * Math.max(0, Math.min(end, to) - Math.max(first, from)) : 0;
        self[node] += count;
        if (state > RUNNING) selfWaiting[node] += count;
    });
    const total = self.slice(), waiting = selfWaiting.slice();
    for (let node = nodeCount - 1; node >= 0; node--) {
        total[parentOf[node]] += total[node];
        waiting[parentOf[node]] += waiting[node];
    }
    return { self, selfWaiting, total, waiting, root: ROOT, samples: total[ROOT] };
}

/** The samples that have one of the marked frames. */
function countMatches(counts, marked) {
    const inside = new Uint8Array(nodeCount + 1);
    let sum = 0;
    for (let node = 0; node < nodeCount; node++) {
        inside[node] = inside[parentOf[node]] || marked[frameOf[node]];
        if (inside[node]) sum += counts.self[node];
    }
    return sum;
}
