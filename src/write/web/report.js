// Joins the parts: a span, a state or a search narrows the graph and the table.
/* global data, byId, spellCount, spellShare, addKey, frameName, countSamples, countMatches, FlameGraph, HeatMaps,
   spellSpan, FunctionTable, showFacts */

const hasStates = data.tallies.every((value, i) => i % 3 !== 1 || value);
const flame = new FlameGraph(), table = new FunctionTable(hasStates), maps = new HeatMaps(() => refresh(true));
let counts = countSamples(...maps.span, 'all'), mustCount = true, isDue = false;
flame.allSamples = counts.samples;

/** For each frame, whether it has the text, or matches it as a regular expression. */
function markFrames(text) {
    let pattern = null;
    try {
        pattern = new RegExp(text, 'i');
    } catch {
        // Then it is plain text, such as "operator(".
    }
    return data.frames.map((_, frame) => frameName(frame).includes(text) || Boolean(pattern?.test(frameName(frame))));
}

function redraw() {
    if (mustCount) {
        counts = countSamples(...maps.span, byId('state').value);
        flame.show(counts, byId('invert').checked);
        table.show(counts);
    }
    mustCount = isDue = false;
    const text = byId('search').value, marked = text ? markFrames(text) : null, selected = maps.anchor !== null;
    flame.marked = table.marked = marked;
    byId('span').textContent = `${selected ? spellSpan(...maps.span) : 'The whole time'}: ${spellCount(counts.samples, 'sample')}`
        + (marked ? `, ${spellShare(countMatches(counts, marked), counts.samples)} match` : '');
    byId('everything').hidden = !selected;
    // The table first, as it can bring a scroll bar.
    for (const part of [table, flame, maps]) part.draw();
}

/** Many events within one frame cost one redraw. */
function refresh(recount) {
    mustCount ||= recount;
    if (!isDue) window.requestAnimationFrame(redraw);
    isDue = true;
}

function setTheme(dark) {
    document.documentElement.classList.toggle('dark', dark);
    byId('theme').textContent = dark ? 'Light' : 'Dark';
    refresh(false);
}

const prefersDark = window.matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', () => setTheme(prefersDark.matches));
byId('theme').addEventListener('click', () => setTheme(!document.documentElement.classList.contains('dark')));
byId('everything').addEventListener('click', () => maps.select(null, null));
byId('state').addEventListener('change', () => refresh(true));
byId('invert').addEventListener('change', () => refresh(true));
byId('search').addEventListener('input', () => refresh(false));
window.addEventListener('resize', () => refresh(false));
document.addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === byId('search')) return;
    event.preventDefault();
    byId('search').focus();
});

byId('state').disabled = !hasStates;
byId('invert').checked = Boolean(data.inverted);
if (hasStates) {
    addKey(byId('flame-key'), '#f5a257', 'running');
    addKey(byId('flame-key'), '#8fc0e8', 'waiting');
}
if (data.frames.some(([name]) => name.endsWith('_[k]'))) addKey(byId('flame-key'), '#92cd85', 'kernel');
showFacts();
setTheme(prefersDark.matches);
redraw();
