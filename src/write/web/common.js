// What all parts of the page use. The build joins the scripts into one, this first.
/* exported data, ACTIVITIES, UNKNOWN, QUEUED, LOCK, DISK, NETWORK, WAIT, IDLE, isRunning, isWaiting, isBlocked, byId,
   activityLabel, STACKING, make, makeButton, cssColour, spellCount, spellShare, spellTime, spellMoment, spellZone, shareCell, addKey, prepareCanvas,
   fitText, pointIn, showTip */

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);

/** In the order of profile/activity.h. Each is also the name of a colour in report.css. */
const ACTIVITIES = ['unknown', 'cpu', 'queued', 'running', 'lock', 'disk', 'network', 'wait', 'idle'];
const UNKNOWN = 0, QUEUED = 2, LOCK = 4, DISK = 5, NETWORK = 6, WAIT = 7, IDLE = 8;
const isRunning = (activity) => activity > UNKNOWN && activity < LOCK;
const isWaiting = (activity) => activity >= LOCK;
const isBlocked = (activity) => activity >= LOCK && activity <= NETWORK;
/** From the foot of a chart upwards. What runs comes first, so that it can be held against the line of the CPUs. */
const STACKING = [1, 3, QUEUED, LOCK, DISK, NETWORK, WAIT, UNKNOWN, IDLE];

/** In a dump without states, a thread is taken to run if its stack shows no wait. */
const ACTIVITY_LABELS = {
    unknown: 'state unknown', cpu: 'on a CPU', queued: 'queued for a CPU', wait: 'other wait',
    running: data.lacksStates ? 'running, or not seen to wait' : 'running',
};
/** @param {number} activity */
const activityLabel = (activity) => ACTIVITY_LABELS[ACTIVITIES[activity]] ?? ACTIVITIES[activity];

/** Strings among the children become text, never markup. */
function make(tag, ...children) {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
}

/** A button that looks like a link. */
function makeButton(label, action) {
    const button = Object.assign(make('button', label), { type: 'button', className: 'link' });
    if (action) button.addEventListener('click', action);
    return button;
}

const cssColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const spellShare = (part, whole) => part && part < whole / 2000 ? '<0.1%' : `${(100 * part / (whole || 1)).toFixed(1)}%`;

const WITH_TENTHS = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const WITH_TWO_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

function spellCount(count, noun) {
    const number = (count < 1 ? WITH_TWO_DIGITS : WITH_TENTHS).format(count);
    return noun ? `${number} ${noun}${number === '1' ? '' : 's'}` : number;
}

function spellTime(nanoseconds) {
    const [size, unit] = [[1e9, 's'], [1e6, 'ms']].find(([least]) => nanoseconds >= least) ?? [1e3, '\u00b5s'];
    return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

/** In the reader's time zone, as "2026-03-01 03:10:00.250". */
function spellMoment(milliseconds) {
    const local = new Date(milliseconds - new Date(milliseconds).getTimezoneOffset() * 60000);
    return (local.toJSON() ?? '').replace('T', ' ').slice(0, -1);
}

/** The reader's time zone at that moment, as "UTC+01:00". */
function spellZone(milliseconds) {
    const minutes = -new Date(milliseconds).getTimezoneOffset();
    return minutes ? `UTC${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60000).toJSON().slice(11, 16)}` : 'UTC';
}

function shareCell(share, ...children) {
    const cell = make('td', ...children);
    cell.className = 'share';
    cell.style.setProperty('--share', `${100 * share}%`);
    return cell;
}

function addKey(parent, colour, label) {
    const swatch = make('i');
    swatch.style.background = colour;
    parent.append(make('span', swatch, label));
}

/** Clears the canvas, and returns a context that draws in CSS pixels. */
function prepareCanvas(canvas, height) {
    const scale = Math.min(window.devicePixelRatio, 2);
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(canvas.clientWidth * scale);
    canvas.height = Math.round(height * scale);
    const context = canvas.getContext('2d');
    context.scale(scale, scale);
    context.font = '12px "DejaVu Sans Mono", Menlo, Consolas, monospace';
    context.textBaseline = 'middle';
    return context;
}

function fitText(text, width) {
    const room = Math.floor(width / 7.25);
    return room < 3 ? '' : text.length <= room ? text : `${text.slice(0, room - 1)}\u2026`;
}

function pointIn(canvas, event) {
    const box = canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
}

/** Without a text, hides it. */
function showTip(event, text) {
    const tip = byId('tip');
    tip.hidden = !text;
    if (!text) return;
    tip.textContent = text;
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, window.innerWidth - tip.offsetWidth - 20))}px`;
    const below = event.clientY + 18;
    tip.style.top = `${below + tip.offsetHeight > window.innerHeight ? event.clientY - tip.offsetHeight - 8 : below}px`;
}
