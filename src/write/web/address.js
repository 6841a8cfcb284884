// All that the reader has chosen. It lives in the address, so a reload, Back and Forward keep it, and a link passes it on.
/* global columns, columnCount, ACTIVITY_FILTERS, FACETS */
/* exported view, go, change, commit, spanIn, spellRange, watchAddress */

/**
 * Each member is a string, and is left out where it has its default:
 *   span, window   the selected time, and that which the charts show; as from spellRange()
 *   by             the facet that the load is stacked by
 *   state, idle    which activities count
 *   any facet      the value that it must have
 *   finding        the period and the link whose samples count
 *   search, sort   for the functions
 *   function       the one that the flame graph begins at
 *   zoom, invert   the names that lead on from there, a line each; and 0 or 1
 * @type {Record<string, string>}
 */
const view = Object.create(null);
let onViewChange = null, lastGesture = null;

/** Times, and not the columns' places, so that a link still holds when the page is made anew. */
const spellRange = ([first, end]) => `${columns[first].from}~${columns[end - 1].from}`;

/** @returns {[number, number] | null} the first column of a range, and the one after its last */
function spanIn(range) {
    const [from, to] = (range ?? '').split('~').map(Number);
    const first = columns.findIndex((column) => column.from >= from), end = columns.findLastIndex((column) => column.from <= to) + 1;
    return first >= 0 && first < end && end - first < columnCount ? [first, end] : null;
}

/** @param {Record<string, string | null>} changes null takes a member out */
function change(changes) {
    for (const [name, value] of Object.entries(changes)) {
        if (value === null) delete view[name];
        else view[name] = value;
    }
    onViewChange();
}

/** Puts the view into the address. Steps of one `gesture`, such as the letters of a search, share an entry of the history. */
function commit(gesture = null) {
    const address = `#${new URLSearchParams(view)}`;
    if (address !== (window.location.hash || '#')) window.history[gesture && gesture === lastGesture ? 'replaceState' : 'pushState'](null, '', address);
    lastGesture = gesture;
}

function go(changes, gesture = null) {
    change(changes);
    commit(gesture);
}

function readAddress() {
    for (const name of Object.keys(view)) delete view[name];
    for (const [name, value] of new URLSearchParams(window.location.hash.slice(1))) view[name] = value;
    if (!Object.hasOwn(ACTIVITY_FILTERS, view.state)) delete view.state;
    if (!Object.hasOwn(FACETS, view.by)) delete view.by;
    lastGesture = null;
    onViewChange();
}

/** @param {() => void} listener is called now, and after each change */
function watchAddress(listener) {
    onViewChange = listener;
    window.addEventListener('popstate', readAddress);
    readAddress();
}
