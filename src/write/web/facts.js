// The parts that do not change: the run's facts and cost, and the run-queue histogram.
/* global data, byId, make, spellCount, spellTime, spellMoment, spellZone, shareCell */
/* exported showFacts */

function addFact(name, value) {
    if (value) byId('facts').append(make('div', make('dt', name), make('dd', value)));
}

/** @returns {string | HTMLElement} the first few, which open to all */
function spellSome(values) {
    const known = values.filter(Boolean), first = known.slice(0, 3).join(', ');
    return known.length > 3 ? make('details', make('summary', `${first} and ${known.length - 3} more`), known.slice(3).join(', ')) : first;
}

function showDelays({ delays, runs, runsWithSingleDelays }) {
    byId('delays-kind').textContent = !runsWithSingleDelays ? "A thread's mean wait for a CPU between two rounds, over the whole time."
        : `Each wait for a CPU, ${runsWithSingleDelays < runs ? 'in the runs that were captured by BPF' : 'over the whole time'}.`;
    const first = delays.findIndex(Boolean), last = delays.findLastIndex(Boolean), most = Math.max(...delays);
    const edge = (bucket) => spellTime(1000 * 2 ** bucket);
    byId('delays-part').hidden = !most;
    for (let i = first; most && i <= last; i++) {
        const range = i === 0 ? `under ${edge(0)}` : i === delays.length - 1 ? `over ${edge(i - 1)}` : `${edge(i - 1)} to ${edge(i)}`;
        byId('delays').append(make('tr', make('td', range), shareCell(delays[i] / most, spellCount(delays[i]))));
    }
}

function showFacts() {
    const { facts } = data, several = facts.runs > 1, started = (data.columns[0]?.from ?? 0) / 1000;
    addFact('Started', started && `${spellMoment(started).slice(0, 19)} ${spellZone(started)}`);
    for (const [name, values] of [['Programs', facts.executable], ['Hosts', facts.host]])
        addFact(name, values.length > 1 && spellSome(values));
    addFact('Version', spellSome(facts.label) || spellSome(facts.build_id.map((id) => id.slice(0, 12))));
    addFact('Taken with', spellSome(facts.settings));
    const counts = [['Runs', several && facts.runs], ['Rounds', facts.rounds], ['Threads', facts.threads], ['Samples', facts.samples],
        ['Truncated', facts.truncated], ['Dropped ticks', facts.dropped_ticks]];
    for (const [name, count] of counts) addFact(name, count && spellCount(count));
    const median = `median ${several ? 'up to ' : ''}${spellTime(facts.median_pause)}`;
    addFact('Pauses', facts.pauses ? `${spellCount(facts.pauses)}, ${median}, longest ${spellTime(facts.longest_pause)}` : facts.cpu_time && 'none');
    addFact(`CPU of pmp ${facts.version}`, facts.cpu_time && spellTime(facts.cpu_time));
    showDelays(facts);
}
