// The unusual periods, as a list and as marks over the charts. A click on either selects one.
/* global data, byId, cssColour, spellMoment */
/* exported stallAt, drawStalls, listStalls */

const STALLS_LISTED = 8;
/** @typedef {{from: number, to: number, length: string, reason: string, first: number, last: number}} Stall */
/** @type {Stall[]} those that have a column, each with its first and its last */
const stalls = data.stalls.map((stall) => {
    const overlaps = (column) => column.from > 0 && column.to >= stall.from && column.from <= stall.to;
    return { ...stall, first: data.columns.findIndex(overlaps), last: data.columns.findLastIndex(overlaps) };
}).filter((stall) => stall.first >= 0);

/** A mark is wider than a very narrow column. */
const markOf = (stall, { gutter, step }) => [gutter + stall.first * step, Math.max(4, (stall.last - stall.first + 1) * step)];

/** @returns {Stall | undefined} of one within another, the inner */
function stallAt(x, timeline) {
    return stalls.findLast((stall) => {
        const [left, width] = markOf(stall, timeline);
        return x >= left - 2 && x <= left + width + 2;
    });
}

function drawStalls(context, timeline, top, height) {
    context.fillStyle = cssColour('lock');
    for (const stall of stalls) {
        const [left, width] = markOf(stall, timeline);
        context.fillRect(left, top, width, height);
    }
}

function listStalls(timeline) {
    const more = byId('more-stalls');
    const rows = stalls.map((stall, place) => {
        const button = Object.assign(document.createElement('button'), { type: 'button', className: 'link' });
        button.textContent = `${spellMoment(stall.from).slice(0, 19)}, for ${stall.length}: ${stall.reason}`;
        button.addEventListener('click', () => timeline.select(stall.first, stall.last));
        const row = Object.assign(document.createElement('li'), { hidden: place >= STALLS_LISTED });
        row.append(button);
        return row;
    });
    for (const row of rows) byId('stalls').append(row);
    byId('stalls-part').hidden = !rows.length;
    more.hidden = rows.length <= STALLS_LISTED;
    more.textContent = `Show all ${rows.length}`;
    more.addEventListener('click', () => {
        for (const row of rows) row.hidden = false;
        more.hidden = true;
    });
}
