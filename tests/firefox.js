// firefox.js FOLDER: tries that folder's a.html and a.svg in Debian's Firefox. Used by pictures.test.
// Playwright needs a Firefox of its own, so this speaks Marionette: JSON after its length and a colon.
'use strict';
const assert = require('node:assert/strict');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const { setTimeout: sleep } = require('node:timers/promises');

const folder = process.argv[2], profile = `${folder}/profile`;
const KEYS = { end: '\uE010', enter: '\uE007', up: '\uE013' };

/** Returns what `look` gives, once that is true. */
async function until(what, look) {
    for (const deadline = Date.now() + 120000; Date.now() < deadline; await sleep(20)) {
        const result = await look();
        if (result) return result;
    }
    throw new Error(`gave up waiting for ${what}`);
}

function startFirefox() {
    const preferences = { 'marionette.port': 0, 'network.dns.disabled': true, 'network.proxy.type': 0, 'network.connectivity-service.enabled': false };
    fs.mkdirSync(profile);
    fs.writeFileSync(`${profile}/user.js`, Object.entries(preferences).map(([name, value]) => `user_pref("${name}", ${value});\n`).join(''));
    return spawn('firefox-esr', ['--headless', '--marionette', '--no-remote', '--profile', profile], { stdio: 'ignore', detached: true });
}

/** Returns a function that sends a command, and gives its answer's value. */
async function connect() {
    const portFile = `${profile}/MarionetteActivePort`;
    const socket = net.connect(await until('Firefox', () => fs.existsSync(portFile) && Number(fs.readFileSync(portFile))), '127.0.0.1');
    let received = Buffer.alloc(0), id = 0;
    socket.on('data', (bytes) => received = Buffer.concat([received, bytes])).unref();
    const receive = () => until('an answer', () => {
        const start = received.indexOf(':') + 1, end = start + Number(received.subarray(0, start - 1));
        if (!start || received.length < end) return null;
        const message = JSON.parse(received.subarray(start, end));
        received = received.subarray(end);
        return message;
    });
    await receive();
    return async (command, parameters = {}) => {
        const text = JSON.stringify([0, ++id, `WebDriver:${command}`, parameters]);
        socket.write(`${Buffer.byteLength(text)}:${text}`);
        const [, , error, result] = await receive();
        assert.equal(error, null, `${text}: ${error?.message}`);
        return result?.value;
    };
}

async function takeSteps(send) {
    const open = (name) => send('Navigate', { url: `file://${folder}/${name}` });
    const find = async (selector) => Object.values(await send('FindElement', { using: 'css selector', value: selector }))[0];
    const click = async (selector) => send('ElementClick', { id: await find(selector) });
    const evaluate = (expression) => send('ExecuteScript', { script: `return ${expression}`, args: [] });
    const shownText = async (selector) => send('GetElementText', { id: await find(selector) });
    const says = (selector, pattern) => until(`${pattern} in ${selector}`, async () => pattern.test(await evaluate(`document.querySelector('${selector}').textContent`)));
    const press = (...keys) => send('PerformActions', { actions: [{ type: 'key', id: 'keys', actions: keys.flatMap((value) => [{ type: 'keyDown', value }, { type: 'keyUp', value }]) }] });

    await send('NewSession');
    await open('a.html');
    await says('#span', /: 35 samples/);
    await send('ElementSendKeys', { id: await find('#load'), text: KEYS.end });
    await says('#finding article:not([hidden]) > h2', /^A deadlock holds 2 of/);
    await says('#span', /: 15 samples/);
    await send('Refresh');
    await says('#span', /: 15 samples/);
    await send('Back');
    await says('#span', /: 35 samples/);
    await send('Forward');
    await says('#span', /: 15 samples/);
    await click('#functions tbody button');
    await says('#details', /: 10 samples/);
    for (const canvas of ['load', 'bands', 'flame', 'plot'])
        assert.ok(await evaluate(`document.getElementById('${canvas}').getContext('2d').getImageData(0, 0, 600, 20).data.some(Boolean)`), canvas);

    await open('a.svg');
    const rootWidth = await evaluate('document.querySelector("#boxes rect").getBoundingClientRect().width / innerWidth');
    assert.ok(Math.abs(rootWidth - 0.98) < 0.02, rootWidth);
    await press(KEYS.up, KEYS.enter);
    await says('#details', /\(25 samples/);
    assert.equal(await evaluate('document.querySelectorAll(".above").length'), 1);

    // A ticket's preview is a frame like this one.
    fs.writeFileSync(`${folder}/preview.html`, '<iframe sandbox src="a.html" width="800" height="600"></iframe>');
    await open('preview.html');
    await send('SwitchToFrame', { id: 0 });
    const text = await shownText('body');
    assert.match(text, /A deadlock holds 2 of.*mutex table_lock.*Scripts are blocked.*s\.db/s);
    assert.doesNotMatch(text, /Flame graph|Statements/);
}

async function main() {
    const firefox = startFirefox(), ended = once(firefox, 'exit');
    process.on('SIGTERM', () => process.kill(-firefox.pid, 'SIGKILL'));
    try {
        await takeSteps(await connect());
    } finally {
        process.kill(-firefox.pid, 'SIGKILL');
        await ended;
    }
}

main();
