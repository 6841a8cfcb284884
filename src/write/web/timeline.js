// The columns of time that the charts share, where each lies on the axis, and the words for a span of them.
/* global data, spellMoment, spellZone */
/* exported columnCount, datedCount, columns, hasRounds, spellTimes, spellSpan, axisTicks */

/** The columns that know their time come first. */
const datedCount = data.columns.findLastIndex((column) => column.from > 0) + 1;
const columnCount = data.columns.length;

/** @type {{from: number, to: number}[]} in milliseconds. Those with no time share a part of the axis after the others. */
const columns = data.columns.map(({ from, to }) => ({ from: from / 1000, to: to / 1000 }));
{
    const end = datedCount ? columns[datedCount - 1].to : 0, length = datedCount ? end - columns[0].from : 0;
    const step = length ? length / Math.max(4, 2 * (columnCount - datedCount)) : 1;
    for (let column = datedCount; column < columnCount; column++) {
        const from = end + step * (column - datedCount + (datedCount ? 0.5 : 0));
        columns[column] = { from, to: from + step };
    }
}

/** Whether a column's samples can be turned into threads. A source that has only sums knows no rounds. */
const hasRounds = (column) => data.columns[column].rounds > 0;

/** @returns {string} as in "2026-03-01 03:10:00 to 03:10:20 UTC+01:00" */
function spellTimes(from, to) {
    const [first, last] = [from, to].map((time) => spellMoment(time).slice(0, to - from < 10000 ? 23 : 19));
    const zones = [from, to].map(spellZone), end = last.slice(0, 10) === first.slice(0, 10) ? last.slice(11) : last;
    return `${first}${zones[0] === zones[1] ? '' : ` ${zones[0]}`}${first === last ? '' : ` to ${end}`} ${zones[1]}`;
}

/** Of the columns from `first` to before `end`. */
function spellSpan(first, end) {
    const [low, high] = [Math.max(first, datedCount) - datedCount + 1, end - datedCount];
    const steps = high > low ? `steps ${low} to ${high}` : `step ${high}`;
    if (first >= datedCount) return `Undated ${steps}`;
    return spellTimes(columns[first].from, columns[Math.min(end, datedCount) - 1].to) + (end > datedCount ? ` and undated ${steps}` : '');
}

const MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR;
const TICK_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 15000, 30000,
    ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE), ...[1, 2, 3, 6, 12].map((count) => count * HOUR), ...[1, 2, 7, 14].map((count) => count * DAY)];

/**
 * Labels for the axis of some columns, at round times of the reader's clock.
 * @param {number} least the shortest distance between two, in milliseconds
 * @returns {[number, string][]}
 */
function axisTicks(first, end, least) {
    const ticks = [], step = TICK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY) * DAY;
    const [start, stop] = step >= DAY ? [0, 10] : step >= MINUTE ? [11, 16] : step >= 1000 ? [11, 19] : [11, 23];
    const roundUp = (time) => {
        const offset = -new Date(time).getTimezoneOffset() * MINUTE;
        return Math.ceil((time + offset) / step) * step - offset;
    };
    const last = first < datedCount ? columns[Math.min(end, datedCount) - 1].to : -Infinity;
    for (let time = roundUp(columns[first].from); time <= last; time = roundUp(time + step / 2)) {
        const moment = spellMoment(time);
        ticks.push([time, moment.endsWith(' 00:00:00.000') ? moment.slice(0, 10) : moment.slice(start, stop)]);
    }
    for (let column = Math.max(first, datedCount); column < end; column++)
        if (!ticks.length || columns[column].from - ticks.at(-1)[0] >= least) ticks.push([columns[column].from, `step ${column - datedCount + 1}`]);
    return ticks;
}
