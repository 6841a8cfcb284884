// Joins the parts. Each control only changes the view, and every part is drawn from that.
/* global data, IDLE, QUEUED, isRunning, isWaiting, activityLabel, ACTIVITIES, byId, make, spellCount, spellShare, addKey, makeMatcher,
   frameName, frameOf, kinds, FACETS, hidesIdle, makeFilter, countSamples, nodesUnder, columnCount, spellSpan, view, go, spanIn, spellRange,
   watchAddress, LoadChart, Findings, Rankings, FlameGraph, nameOfBox, ThreadBands, CpuMap, FunctionPlot, FunctionTable, showFacts, HostMap */

const hasActivity = (test) => kinds.some(({ activity }) => test(activity));
const NO_ZOOM = { zoom: null, function: null };
const FILTERS = ['finding', ...Object.keys(FACETS)];

const load = new LoadChart(), bands = new ThreadBands(), cpuMap = new CpuMap(), plot = new FunctionPlot(), hostMap = new HostMap();
const findings = new Findings(showGraph), rankings = new Rankings(showGraph);
const flame = new FlameGraph((path) => go(path ? { zoom: path.length ? path.join('\n') : null } : NO_ZOOM));
const table = new FunctionTable(hasActivity(isRunning) && !data.lacksStates, (frame) => showGraph({ function: frameName(frame) }));
let passes, counts, isDue = false;
/** For each step of redraw(), the inputs that it last had. */
const lastInputs = {};

/** Makes those changes, with no zoom unless they have one, and brings the flame graph into view. */
function showGraph(changes, clearsFilters = false) {
    go({ ...clearsFilters && Object.fromEntries(FILTERS.map((name) => [name, null])), ...NO_ZOOM, ...changes });
    redraw();
    byId('flame').focus({ preventScroll: true });
    byId('graph').scrollIntoView({ block: 'nearest' });
}

/** Whether a step of redraw() has to be taken again. */
function hasChanged(step, ...inputs) {
    const before = lastInputs[step];
    lastInputs[step] = inputs;
    return !before || inputs.some((input, place) => input !== before[place]);
}

function spellMatches(matcher, inside) {
    if (!matcher) return 'The regular expression is not valid.';
    const samples = counts.self.reduce((sum, own, node) => sum + (inside[node] ? own : 0), 0);
    return samples ? `${spellShare(samples, counts.samples)} match` : 'No function matches.';
}

function makeChip(name) {
    const label = name === 'finding' ? "the finding's samples" : view[name] || `no ${name}`;
    const chip = Object.assign(make('button', make('span', label), ' \u00d7'), { type: 'button', className: 'chip', title: `Remove this filter: ${label}` });
    chip.addEventListener('click', () => go({ [name]: null }));
    return chip;
}

function showControls(selection) {
    byId('span').textContent = `${selection ? spellSpan(...selection) : 'The whole time'}: ${spellCount(counts.samples, 'sample')}`;
    byId('everything').disabled = !selection && !view.window;
    byId('magnify').disabled = !selection || view.window === view.span;
    byId('unzoom').disabled = !view.zoom && !view.function;
    byId('state').value = view.state ?? '';
    byId('hide-idle').checked = hidesIdle(view);
    byId('invert').checked = flame.inverted;
    if (byId('search').value !== (view.search ?? '')) byId('search').value = view.search ?? '';
    for (const part of document.querySelectorAll('#wait-details, #whole-time')) part.hidden = Boolean(selection);
    document.documentElement.style.setProperty('--bar', `${byId('bar').offsetHeight}px`);
}

function redraw() {
    isDue = false;
    const selection = spanIn(view.span), span = selection ?? [0, columnCount];
    if (hasChanged('filter', view.state, view.idle, ...FILTERS.map((name) => view[name]))) {
        passes = makeFilter(view);
        byId('filters').replaceChildren(...FILTERS.filter((name) => name in view).map(makeChip));
    }
    if (hasChanged('load', passes, view.by)) load.show(passes);
    if (hasChanged('counts', passes, ...span)) {
        counts = countSamples(span, passes);
        findings.show(selection);
        rankings.show(span, passes);
        bands.show(span, passes);
        table.show(counts);
    }
    const inverted = Boolean(Number(view.invert ?? data.inverted));
    if (hasChanged('flame', counts, inverted, view.function)) flame.show(counts, inverted, data.frames.findIndex(([name]) => name === view.function));
    flame.follow(view.zoom?.split('\n') ?? []);

    const text = view.search?.trim(), matcher = text && makeMatcher(text);
    const marked = text ? data.frames.map(([name]) => Boolean(matcher?.(name))) : null, inside = marked && nodesUnder((node) => marked[frameOf[node]]);
    flame.marked = table.marked = marked;
    byId('matches').textContent = marked ? spellMatches(matcher, inside) : '';
    if (flame.focus.parent) plot.show(nameOfBox(flame.focus), flame.nodesInFocus(), passes, span);
    else plot.show(`Matches of ${text}`, marked?.includes(true) ? inside : null, passes, span);
    showControls(selection);
    // The table first, as it can bring a scroll bar.
    for (const part of [table, flame, load, bands, plot, cpuMap, hostMap]) part.draw();
}

/** Many events within one frame cost one redraw. */
function refresh() {
    if (!isDue) window.requestAnimationFrame(() => isDue && redraw());
    isDue = true;
}

function setTheme(dark) {
    document.documentElement.className = dark ? 'dark' : 'light';
    byId('theme').textContent = dark ? 'Light' : 'Dark';
    refresh();
}

/** Goes to the next of the functions that the table lists, or with Shift to the one before. */
function goToMatch(event) {
    if (event.key !== 'Enter' || !view.search?.trim()) return;
    redraw();
    const names = table.listed.map(frameName), place = names.indexOf(view.function);
    if (names.length) go({ zoom: null, function: names.at(event.shiftKey ? Math.max(place, 0) - 1 : (place + 1) % names.length) });
}

function takeKey(event) {
    if (event.target === byId('search')) {
        goToMatch(event);
    } else if (event.key === 'Escape') {
        go(view.span ? { span: null, finding: null } : { window: null });
    } else if (event.key === '/') {
        event.preventDefault();
        byId('search').focus({ preventScroll: true });
        byId('graph').scrollIntoView({ block: 'nearest' });
    }
}

const prefersDark = window.matchMedia('(prefers-color-scheme: dark)'), worst = findings.worstIn([0, columnCount]);
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
byId('theme').addEventListener('click', () => setTheme(document.documentElement.className !== 'dark'));
byId('everything').addEventListener('click', () => go({ span: null, window: null, finding: null }));
byId('magnify').addEventListener('click', () => go({ window: view.span }));
byId('worst').addEventListener('click', () => go({ span: spellRange([worst.first, worst.end]), finding: null }));
byId('unzoom').addEventListener('click', () => go(NO_ZOOM));
byId('state').addEventListener('change', () => go({ state: byId('state').value || null }));
byId('hide-idle').addEventListener('change', () => go({ idle: byId('hide-idle').checked ? 'hidden' : 'shown' }));
byId('invert').addEventListener('change', () => go({ invert: String(Number(byId('invert').checked)), zoom: null }));
byId('search').addEventListener('input', () => go({ search: byId('search').value || null }, 'search'));
window.addEventListener('resize', refresh);
document.addEventListener('keydown', takeKey);

byId('no-script').remove();
for (const part of document.querySelectorAll('.scripted')) part.classList.remove('scripted');
byId('worst').hidden = worst.verdict !== 'stall' || worst.end - worst.first === columnCount;
byId('everything').hidden = byId('magnify').hidden = byId('time').hidden;
byId('thinned').hidden = !data.isThinned;
for (const note of document.querySelectorAll('.if-filtered')) note.hidden = !data.filtered;
byId('state').querySelector('[value="queued"]').disabled = !hasActivity((activity) => activity === QUEUED);
byId('hide-idle').disabled = !hasActivity((activity) => activity === IDLE);
if (hasActivity(isRunning)) addKey(byId('flame-key'), '#f5a257', activityLabel(ACTIVITIES.indexOf('running')));
if (hasActivity(isWaiting)) addKey(byId('flame-key'), '#8fc0e8', 'waiting');
if (data.frames.some(([name]) => name.endsWith('_[k]'))) addKey(byId('flame-key'), '#92cd85', 'kernel');
showFacts();
watchAddress(refresh);
setTheme(prefersDark.matches);
redraw();
