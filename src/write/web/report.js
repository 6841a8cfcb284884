// Joins the parts: a span, an activity or a search narrows the waits, the graph and the table.
/* global data, IDLE, QUEUED, isRunning, isWaiting, byId, spellCount, spellShare, addKey, makeMatcher, frameName, frameOf,
   isOutermost, tallies, allSamples, makeFilter, countSamples, nodesUnder, FlameGraph, Timeline, spellSpan, ThreadBands,
   CpuMap, FunctionPlot, findWorstStretch, WaitList, FunctionTable, showFacts, listStalls, HostMap */

const hasActivity = (test) => tallies.some(({ activity }) => test(activity));
const timeline = new Timeline(() => refresh(true));
const bands = new ThreadBands(timeline), cpuMap = new CpuMap(timeline), plot = new FunctionPlot(timeline);
const hostMap = new HostMap();
const flame = new FlameGraph(noteZoom), waitList = new WaitList(goToStack);
const table = new FunctionTable(hasActivity(isRunning), (frame) => goToFunction(frame, 0));
let counts, mustCount = true, isDue = false;
/** The function that is plotted, or null; and if the table led to it, which of its places the zoom is on. */
let chosen = null, chosenPlace = null;

/** The nodes at which a function is entered, the largest first. */
function placesOf(frame) {
    const places = [];
    frameOf.forEach((each, node) => each === frame && isOutermost[node] && counts.total[node] && places.push(node));
    return places.sort((a, b) => counts.total[b] - counts.total[a]);
}

function noteZoom(frame) {
    [chosen, chosenPlace] = [frame, null];
    refresh(false);
}

function showInGraph(node) {
    flame.goTo(node);
    redraw();
    byId('flame').focus({ preventScroll: true });
    byId('graph').scrollIntoView({ block: 'nearest' });
}

function goToFunction(frame, place) {
    const places = placesOf(frame);
    if (!places.length) return;
    [chosen, chosenPlace] = [frame, place % places.length];
    showInGraph(places[chosenPlace]);
}

/** The waits do not heed the choice of activity, so this may have to undo that. */
function goToStack(node) {
    if (!counts.total[node]) {
        byId('state').value = 'all';
        mustCount = true;
        redraw();
    }
    [chosen, chosenPlace] = [frameOf[node], null];
    showInGraph(node);
}

function spellMatches(matcher, inside) {
    if (!matcher) return '; the regular expression is not valid';
    const samples = counts.self.reduce((sum, own, node) => sum + (inside[node] ? own : 0), 0);
    return samples ? `, ${spellShare(samples, counts.samples)} match` : '; no function matches';
}

function redraw() {
    const hidesIdle = byId('hide-idle').checked, keeps = makeFilter(byId('state').value, hidesIdle);
    if (mustCount) {
        counts = countSamples(timeline.span, keeps);
        bands.show(hidesIdle);
        waitList.show(timeline.span, hidesIdle, data.least / allSamples);
        flame.show(counts, byId('invert').checked);
        table.show(counts);
    }
    mustCount = isDue = false;
    const text = byId('search').value, matcher = makeMatcher(text), isSelected = timeline.anchor !== null;
    const marked = text ? data.frames.map(([name]) => Boolean(matcher?.(name))) : null, inside = marked && nodesUnder(marked);
    flame.marked = table.marked = marked;
    byId('span').textContent = `${isSelected ? spellSpan(...timeline.span) : 'The whole time'}: ${spellCount(counts.samples, 'sample')}`
        + (marked ? spellMatches(matcher, inside) : '');
    byId('everything').disabled = !isSelected;
    // Of the whole time, the finding at the top says more.
    byId('verdict').hidden = !isSelected;

    if (chosen === null) plot.show(`Matches of ${text}`, marked?.includes(true) ? inside : null, keeps);
    else plot.show(frameName(chosen), nodesUnder(data.frames.map((_, frame) => frame === chosen)), keeps);
    const places = chosenPlace === null ? 0 : placesOf(chosen).length;
    byId('next-place').hidden = places < 2;
    byId('next-place').textContent = `Next of its ${spellCount(places, 'place')}`;
    // The table first, as it can bring a scroll bar.
    for (const part of [table, flame, bands, plot, cpuMap, hostMap]) part.draw();
}

/** Many events within one frame cost one redraw. */
function refresh(recount) {
    mustCount ||= recount;
    if (!isDue) window.requestAnimationFrame(() => isDue && redraw());
    isDue = true;
}

function setTheme(dark) {
    document.documentElement.className = dark ? 'dark' : 'light';
    byId('theme').textContent = dark ? 'Light' : 'Dark';
    refresh(false);
}

const prefersDark = window.matchMedia('(prefers-color-scheme: dark)'), worstStretch = findWorstStretch();
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
byId('theme').addEventListener('click', () => setTheme(document.documentElement.className !== 'dark'));
byId('everything').addEventListener('click', () => timeline.select(null, null));
byId('worst').addEventListener('click', () => timeline.select(...worstStretch));
byId('next-place').addEventListener('click', () => goToFunction(chosen, chosenPlace + 1));
for (const id of ['state', 'hide-idle', 'invert']) byId(id).addEventListener('change', () => refresh(true));
byId('search').addEventListener('input', () => noteZoom(null));
window.addEventListener('resize', () => refresh(false));
document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === byId('search')) return;
    event.preventDefault();
    byId('search').focus();
});

byId('no-script').remove();
byId('charts').hidden = byId('theme').hidden = false;
byId('worst').hidden = !worstStretch;
byId('everything').hidden = byId('time').hidden;
for (const note of document.querySelectorAll('.if-filtered')) note.hidden = !data.filtered;
byId('state').disabled = !hasActivity(Boolean);
byId('state').querySelector('[value="queued"]').disabled = !hasActivity((activity) => activity === QUEUED);
byId('hide-idle').disabled = !hasActivity((activity) => activity === IDLE);
byId('invert').checked = Boolean(data.inverted);
if (hasActivity(Boolean)) addKey(byId('flame-key'), '#f5a257', hasActivity((activity) => !activity) ? 'not seen to wait' : 'running');
if (hasActivity(isWaiting)) addKey(byId('flame-key'), '#8fc0e8', 'waiting');
if (data.frames.some(([name]) => name.endsWith('_[k]'))) addKey(byId('flame-key'), '#92cd85', 'kernel');
showFacts();
listStalls(timeline);
setTheme(prefersDark.matches);
redraw();
