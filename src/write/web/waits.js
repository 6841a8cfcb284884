// The waits of the selected span: a sentence, and a list that opens to who waits and who is in their way.
/* global data, ACTIVITIES, LOCK, IDLE, byId, make, makeButton, spellCount, spellShare, spellTime, columnCount, groupWaits, largestFirst */
/* exported WaitList */

const FIRST_WAITS = 6, MOST_REMARKS = 4, MOST_RANGES = 8;
/** To be named in the sentence, a holder or a suspect must be there for this share of the waiting. */
const BLAME_SHARE = 0.5;

/** As in "threads 4, 7-9 and 12 more". */
function spellIds(noun, set) {
    const ids = [...set].sort((a, b) => a - b), ranges = [];
    let next = 0;
    for (; next < ids.length && ranges.length < MOST_RANGES; next++) {
        const first = next;
        while (ids[next + 1] === ids[next] + 1) next++;
        ranges.push(next > first ? `${ids[first]}-${ids[next]}` : ids[first]);
    }
    return `${noun}${ids.length > 1 ? 's' : ''} ${ranges.join(', ')}${next < ids.length ? ` and ${ids.length - next} more` : ''}`;
}

function spellCrowd({ key, connections, tids, areProcesses }) {
    if (connections.size) return `${key}    ${spellIds(areProcesses ? 'pid' : 'connection', connections)}`;
    return tids.size ? `${key}    ${spellIds('thread', tids)}` : key;
}

/** Of those that were there equally long, the one that the sampler listed first is the likelier. */
const holdersOf = (group) => largestFirst(group.holders).sort((a, b) => b.samples - a.samples || a.places - b.places);

function spellHolder({ role, who, doings }) {
    const [commonest] = largestFirst(doings);
    return commonest ? `${who}${role === 'suspect' ? '' : ', which'} ${commonest.doing}` : who;
}

function spellWaker({ key, waits, chainedWaits, longerWaits, total, details }, isWholeTime) {
    const chain = chainedWaits ? `${chainedWaits < waits ? ' directly or' : ''} through a chain` : '';
    const after = `after ${longerWaits ? 'at least ' : ''}${spellTime(total / waits)}`, detail = largestFirst(details)[0].key;
    const often = waits > 1 ? `${spellCount(waits)} times, ${after} on average` : after;
    return `${key}${chain}, ${often}${isWholeTime ? '' : ' (not only in this span)'}${detail ? `\n${detail}` : ''}`;
}

function makeRemark(label, ...children) {
    return Object.assign(make('div', make('b', label), make('span', ...children)), { className: 'remark' });
}

class WaitList {
    /** @param {(node: number) => void} onChoose */
    constructor(onChoose) {
        Object.assign(this, { onChoose, showsAll: false, opened: new Map() });
        byId('more-waits').addEventListener('click', () => {
            this.showsAll = true;
            this.draw();
        });
    }

    /** @param {number} leastShare what has a smaller share of the samples is listed only on request */
    show(span, hidesIdle, leastShare) {
        Object.assign(this, groupWaits(span), { hidesIdle, leastShare, isWholeTime: span[1] - span[0] === columnCount });
        this.draw();
    }

    amount(samples, hasNoun) {
        return spellCount(samples / (this.rounds || 1), hasNoun && (this.rounds ? 'thread' : 'sample'));
    }

    /** A mean can hide a short stall, so a peak well above it is worth telling. */
    spellPeak({ peak, samples }) {
        return this.rounds && peak >= 1.25 * samples / this.rounds ? ` on average, and ${spellCount(peak)} at the peak` : '';
    }

    spellVerdict() {
        const worst = this.groups.find((group) => group.cause), among = data.filtered ? ', among those that the filters keep' : '';
        if (!this.samples) return data.filtered ? 'The filters keep no samples of this span.' : 'This span has no samples.';
        if (!this.active) return `Every thread was idle${among}.`;
        const active = this.amount(this.active, true).replace(' ', ' active ');
        const running = this.groups.find((group) => group.rank === 1 && !group.cause);
        if (running && running === this.groups[0]) {
            const [stack] = largestFirst(running.stacks), others = worst ? `; ${this.amount(worst.samples)} waited for ${worst.cause}` : '';
            return `${this.amount(running.samples)} of ${active} ran, most often in ${stack.key}${others}${among}.`;
        }
        if (!worst) return `${active}, and none is seen to be held up${among}.`;
        const sentence = `${this.amount(worst.samples)} of ${active} waited for ${worst.cause}${this.spellPeak(worst)}${among}.`;
        const blamed = holdersOf(worst).find((holder) => holder.role !== 'behind' && holder.samples >= BLAME_SHARE * worst.samples);
        // Of the wakers, only a thread has details.
        const waker = largestFirst(worst.wakers).find(({ samples, details }) => samples >= BLAME_SHARE * worst.samples && !details.has(''));
        if (waker && (!blamed || blamed.role === 'suspect') && worst.rank !== 0)
            return `${sentence} Woken by ${waker.key}${this.isWholeTime ? '' : ' (not only in this span)'}.`;
        if (!blamed || worst.rank === 0) return sentence;
        return `${sentence} ${blamed.role === 'suspect' ? 'Suspect:' : 'Held by'} ${spellHolder(blamed)}.`;
    }

    /** A remark for each of the first entries, and one that counts the rest. */
    remarksOn(entries, label, spell) {
        const shown = entries.length > MOST_REMARKS + 1 ? entries.slice(0, MOST_REMARKS) : entries;
        const remarks = shown.map((entry, i) => makeRemark(entry.role ?? (i ? '' : label), ...spell(entry)));
        return shown === entries ? remarks : [...remarks, makeRemark('', `and ${spellCount(entries.length - shown.length)} more`)];
    }

    makeRemarks(group) {
        const times = ({ samples }) => `${this.amount(samples)} \u00d7 `;
        const spellHolding = (holder) => {
            const detail = largestFirst(holder.doings)[0]?.detail;
            return [`${spellHolder(holder)} (for ${spellShare(holder.samples, group.samples)} of the waiting)${detail ? `\n${detail}` : ''}`];
        };
        return [
            ...this.remarksOn(largestFirst(group.crowds), 'who', (crowd) => [times(crowd), spellCrowd(crowd)]),
            ...this.remarksOn(largestFirst(group.objects), 'on', (object) => [times(object), object.key]),
            ...this.remarksOn(largestFirst(group.wakers), 'woken by', (waker) => [spellWaker(waker, this.isWholeTime)]),
            ...this.remarksOn(holdersOf(group), '', spellHolding),
            ...group.activity === LOCK && !group.holders.size ? [makeRemark('holder', 'not known')] : [],
            ...this.remarksOn(largestFirst(group.stacks), 'stack', (stack) => [times(stack), makeButton(stack.key, () => this.onChoose(stack.node))]),
        ];
    }

    makeGroup(group, place) {
        const swatch = make('i');
        swatch.style.background = `var(--${ACTIVITIES[group.activity]})`;
        const summary = make('summary', make('b', swatch, this.amount(group.samples, true)), ` ${group.title}`,
            Object.assign(make('span', this.spellPeak(group)), { className: 'hint' }));
        const element = Object.assign(make('details', summary, ...this.makeRemarks(group)), { className: 'wait' });
        element.open = this.opened.get(group.title) ?? (place === 0 && Boolean(group.cause));
        summary.addEventListener('click', () => this.opened.set(group.title, !element.open));
        return element;
    }

    draw() {
        const groups = this.groups.filter((group) => !this.hidesIdle || group.activity !== IDLE);
        const shown = this.showsAll ? groups
            : groups.filter((group) => group.rank === 0 || group.samples >= this.leastShare * this.samples).slice(0, FIRST_WAITS);
        byId('waits-hint').textContent = (this.rounds ? `Means over the ${spellCount(this.rounds, 'round')} of the span.` : 'Samples in the span.')
            + (this.skipsSums ? ' Runs that have only sums are left out; select them alone to see theirs.' : '');
        byId('verdict').textContent = this.spellVerdict();
        byId('waits').replaceChildren(...shown.map((group, place) => this.makeGroup(group, place)));
        byId('more-waits').hidden = shown.length === groups.length;
        byId('more-waits').textContent = `Show ${groups.length - shown.length} more`;
    }
}
