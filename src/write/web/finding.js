// Shows the finding and the stalls of the selected span. pmp has diagnosed each period; this only picks among its answers.
/* global data, byId, makeButton, spellCount, spellMoment, spellTimes, spellSpan, spellRange, go, stalls */
/* exported Findings */

const STALLS_LISTED = 6;
const GRAVITY = { calm: 0, unknown: 1, stall: 2 };
const worstFirst = (a, b) => GRAVITY[b.verdict] - GRAVITY[a.verdict] || b.lostSeconds - a.lostSeconds || (b.end - b.first) - (a.end - a.first);
const overlaps = (period, [first, end]) => period.first < end && period.end > first;

class Findings {
    /** @param {() => void} showGraph */
    constructor(showGraph) {
        Object.assign(this, { shown: byId(`answer-${data.lead}`), listsAll: false });
        this.periods = data.periods.map((period, id) => ({ ...period, id }));
        for (const place of document.querySelectorAll('[data-link]')) {
            const { id, first, end } = this.periods[place.parentElement.id.slice('answer-'.length)], { link } = place.dataset;
            const filter = link === 'running' ? { state: 'running', finding: null } : { state: null, finding: `${id}.${link}` };
            place.append(makeButton('Show these samples in the flame graph', () => showGraph({ ...filter, span: id ? spellRange([first, end]) : null }, true)));
        }
        for (const { id, first, end, began } of stalls) {
            const row = byId(`stall-${id}`), select = () => go({ span: spellRange([first, end]), finding: null });
            row.firstChild.textContent = spellMoment(began / 1000).slice(0, 19);
            const button = makeButton('', select);
            button.append(...row.childNodes);
            row.append(button);
        }
        byId('more-stalls').addEventListener('click', () => {
            this.listsAll = true;
            this.listStalls();
        });
    }

    /** The gravest period that the span has any of. One that has parts counts only if all of it is in the span. */
    worstIn(span) {
        const counts = (period) => period.hasParts ? period.first >= span[0] && period.end <= span[1] : overlaps(period, span);
        return this.periods.slice(1).filter(counts).sort(worstFirst)[0] ?? this.periods[0];
    }

    spellCaption(period, span) {
        const isExact = span ? period.first === span[0] && period.end === span[1] : !period.id;
        if (isExact) return '';
        const times = period.began ? spellTimes(period.began / 1000, period.ended / 1000) : spellSpan(period.first, period.end);
        if (span && period.first <= span[0] && period.end >= span[1]) return `The selection is a part of this period, ${times}:`;
        const count = this.listed.length, where = span ? 'in the selection' : 'in this time';
        return period.began ? `${count > 1 ? `The worst of ${count} stalls` : 'The stall'} ${where}, ${times}:` : `In a part of the selection, ${times}:`;
    }

    /** A few of the worst are listed at first, and in the order of time. */
    listStalls() {
        const first = new Set([...this.listed].sort(worstFirst).slice(0, this.listsAll ? Infinity : STALLS_LISTED));
        for (const stall of stalls) byId(`stall-${stall.id}`).hidden = !first.has(stall);
        byId('stalls-part').hidden = !first.size;
        byId('more-stalls').hidden = first.size === this.listed.length;
        byId('more-stalls').textContent = `Show all ${spellCount(this.listed.length)}`;
    }

    /** @param {[number, number] | null} span */
    show(span) {
        this.listed = stalls.filter((stall) => !span || overlaps(stall, span));
        this.listStalls();
        const period = span ? this.worstIn(span) : this.periods[data.lead], caption = this.spellCaption(period, span);
        // The figures of a calm period would not be those of a part of it.
        const isPlainlyCalm = period.verdict === 'calm' && caption;
        this.shown.hidden = true;
        this.shown = byId(isPlainlyCalm ? 'calm' : `answer-${period.id}`);
        this.shown.hidden = false;
        byId('caption').textContent = isPlainlyCalm ? '' : caption;
        byId('finding').className = period.verdict;
    }
}
