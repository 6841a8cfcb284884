// The statements, waits and connections of the selected span, by their load. Each row leads to its flame graph.
/* global data, ACTIVITIES, STACKING, IDLE, activityLabel, byId, make, makeButton, spellCount, spellShare, FACETS, tallies, eachTally, hasRounds */
/* exported Rankings */

const RANKED = ['statement', 'wait', 'connection'], FIRST_RANKS = 8, MORE_RANKS = 100;

/** @typedef {{value: string, samples: number, byActivity: number[], user: string}} Rank */

/** A bar as long as the row's share of the largest, in the colours of its activities. */
function makeBar({ byActivity }, most) {
    return Object.assign(make('div', ...STACKING.filter((activity) => byActivity[activity]).map((activity) => {
        const part = Object.assign(make('i'), { title: activityLabel(activity) });
        Object.assign(part.style, { width: `${100 * byActivity[activity] / most}%`, background: `var(--${ACTIVITIES[activity]})` });
        return part;
    })), { className: 'load-bar' });
}

class Rankings {
    /** @param {(filter: Record<string, string>) => void} showGraph */
    constructor(showGraph) {
        Object.assign(this, { showGraph, limits: Object.fromEntries(RANKED.map((facet) => [facet, FIRST_RANKS])) });
        this.facets = RANKED.filter((facet) => tallies.some(FACETS[facet]));
        for (const facet of this.facets) {
            byId(`${facet}s-part`).hidden = false;
            byId(`more-${facet}s`).addEventListener('click', () => {
                this.limits[facet] += MORE_RANKS;
                this.draw(facet);
            });
        }
    }

    /** Runs that have only sums have no rounds to take a mean over, so among others they are left out. */
    show([first, end], passes) {
        this.rounds = data.columns.slice(first, end).reduce((sum, { rounds }) => sum + rounds, 0);
        this.ranks = Object.fromEntries(this.facets.map((facet) => [facet, new Map()]));
        this.samples = 0;
        const isCounted = (column) => column >= first && column < end && (!this.rounds || hasRounds(column));
        eachTally(isCounted, (tally, samples) => {
            const { activity, user } = tally.kind;
            if (!passes[tally.id] || activity === IDLE) return;
            this.samples += samples;
            for (const facet of this.facets) {
                const ranks = this.ranks[facet], value = FACETS[facet](tally);
                if (!ranks.has(value)) ranks.set(value, { value, samples: 0, byActivity: ACTIVITIES.map(() => 0), user });
                ranks.get(value).samples += samples;
                ranks.get(value).byActivity[activity] += samples;
            }
        });
        const skipsSums = data.columns.some((_, column) => column >= first && column < end && !isCounted(column));
        byId('rankings-hint').textContent = (this.rounds ? `Active threads, as means over ${spellCount(this.rounds, 'round')}.` : 'Samples that are not idle.')
            + (skipsSums ? ' Runs that have only sums are left out; select them alone to see theirs.' : '') + ' Choose a row for its flame graph.';
        for (const facet of this.facets) this.draw(facet);
    }

    /** @param {Rank} rank */
    makeRow(facet, rank, most) {
        const label = rank.value ? rank.value + (facet === 'connection' && rank.user ? ` (${rank.user})` : '') : `(no ${facet})`;
        const amount = make('td', spellCount(rank.samples / (this.rounds || 1)), make('small', spellShare(rank.samples, this.samples)));
        const row = make('tr', amount, make('td', makeBar(rank, most)), make('td', makeButton(label)));
        row.title = `${spellCount(rank.samples, 'sample')}: ${label}`;
        row.addEventListener('click', () => this.showGraph({ [facet]: rank.value }));
        return row;
    }

    draw(facet) {
        const ranks = [...this.ranks[facet].values()].sort((a, b) => !a.value - !b.value || b.samples - a.samples || (a.value < b.value ? -1 : 1));
        const most = ranks.reduce((largest, { samples }) => Math.max(largest, samples), 0), more = byId(`more-${facet}s`);
        const rows = ranks.slice(0, this.limits[facet]).map((rank) => this.makeRow(facet, rank, most));
        byId(`${facet}s`).replaceChildren(...rows.length ? rows : [make('tr', make('td', 'None was active.'))]);
        more.hidden = ranks.length <= this.limits[facet];
        more.textContent = `Show more of ${spellCount(ranks.length)}`;
    }
}
