// browser.js STEPS FILE: opens the file in Chromium and takes those steps. Used by pictures.test.
/* global AXIS, LOAD_HEIGHT, flame, load, plot, bands, cpuMap, view, spanIn, counts, redraw */
'use strict';
const assert = require('node:assert/strict');
const { chromium } = require('playwright-core');

const says = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();
// Playwright's own waitForFunction needs eval, which the page's security policy forbids.
async function until(page, condition) {
    for (const deadline = Date.now() + 60000; !await page.evaluate(condition); await page.waitForTimeout(10)) {
        assert.ok(Date.now() < deadline, `gave up waiting for ${condition}`);
    }
}
const svgBox = (page, name) => page.locator('#boxes g', { has: page.locator(`title:text-matches("^${name} ")`) }).first();
const widthOf = async (page, name) => (await svgBox(page, name).locator('rect').first().boundingBox()).width;
const tableRows = (page) => page.$$eval('#functions tbody tr', (rows) => rows.map((row) => [...row.cells].map((cell) => cell.firstChild.textContent).join(' ')));

async function clickFlame(page, name) {
    const position = await page.evaluate((wanted) => {
        const row = flame.rows.findIndex((places) => places.some(({ box }) => flame.describe(box).startsWith(`${wanted}\n`)));
        const place = flame.rows[row].find(({ box }) => flame.describe(box).startsWith(`${wanted}\n`));
        return { x: place.x + place.width / 2, y: flame.topOf(row) + 8 };
    }, name);
    await page.click('#flame', { position });
}

/** Drags across the chart of the load, from the middle of one column to that of another. */
async function drag(page, from, to) {
    await page.locator('#load').scrollIntoViewIfNeeded();
    const { x, y } = await page.locator('#load').boundingBox();
    const [start, end] = await page.evaluate((ends) => ends.map((column) => load.chart.edgesOf(column).reduce((a, b) => a + b) / 2), [from, to]);
    await page.mouse.move(x + start, y + 100);
    await page.mouse.down();
    await page.mouse.move(x + end, y + 100, { steps: 3 });
    await page.mouse.up();
}

const selection = (page) => page.evaluate(() => spanIn(view.span));
const finds = (page, text) => says(page, '#finding article:visible > h2', text);
const ranking = (page, name) => page.$$eval(`#${name} tr`, (rows) => rows.map((row) => `${row.firstChild.firstChild.textContent} ${row.lastChild.textContent}`));

/** Opens another file of the same folder. */
const open = (page, name) => page.goto(new URL(name, page.url()).href);
const textOf = (page, selector) => page.locator(selector).innerText();
const paperOf = (page) => page.evaluate(() => window.getComputedStyle(document.body ?? document.documentElement).backgroundColor);

async function searchSvg(page, text) {
    page.once('dialog', (dialog) => dialog.accept(text));
    await page.click('#search');
}

/** The colours in a canvas, as [red, green, blue], from top to bottom in the middle of that column. */
function coloursAt(page, selector, column, below = 0) {
    return page.$eval(selector, (canvas, [at, more]) => {
        const { chart } = [load, plot, bands, cpuMap].find((part) => part.chart.canvas === canvas);
        const x = Math.floor(chart.edgesOf(at).reduce((a, b) => a + b) / 2);
        const copy = new OffscreenCanvas(1, canvas.height).getContext('2d');
        copy.drawImage(canvas, -x, 0);
        const { data } = copy.getImageData(0, 0, 1, canvas.height - AXIS + more);
        return Array.from({ length: data.length / 4 }, (_, y) => [...data.slice(4 * y, 4 * y + 3)]);
    }, [column, below]);
}

const isRed = ([red, green]) => red > 120 && green < 70;

/** Fails unless all of it is in the window. */
async function assertInView(page, locator) {
    const { x, y, width, height } = await locator.boundingBox(), view = page.viewportSize();
    assert.ok(x >= 0 && y >= 0 && x + width <= view.width + 1 && y + height <= view.height + 1, `${locator} is at ${[x, y, width, height]}`);
}

/** The function that the page's flame graph has at that height of its window, in the middle. */
async function flameAt(page, part) {
    const { x, y, width, height } = await page.locator('#flame-window').boundingBox();
    return page.evaluate((point) => flame.describe(flame.boxAt(point)).split('\n')[0], { clientX: x + width / 2, clientY: y + part * height });
}

const steps = {
    async svg(page) {
        const whole = await widthOf(page, 'main');
        assert.ok(Math.abs(await widthOf(page, 'parse') / whole - 0.2) < 0.01);
        await svgBox(page, 'parse').hover();
        await says(page, '#details', /parse \(20 /);
        await svgBox(page, 'parse').click();
        assert.ok(Math.abs(await widthOf(page, 'parse') - whole) < 4);
        assert.ok(await svgBox(page, 'flush').isHidden());
        await page.click('#reset');
        assert.ok(await svgBox(page, 'flush').isVisible());
        await searchSvg(page, '/^lo/');
        await says(page, '#details', '55.0%');
        assert.equal(await page.locator('.match').count(), 2);

        for (const key of ['Escape', 'ArrowUp', 'ArrowUp', 'ArrowLeft']) await page.keyboard.press(key);
        await says(page, '#details', 'flush (5 ');
        await page.evaluate(() => document.activeElement.blur());
        await page.keyboard.press('Enter');
        assert.ok(await svgBox(page, 'parse').isHidden());
        await page.keyboard.press('Escape');

        const light = await paperOf(page);
        await page.emulateMedia({ colorScheme: 'dark' });
        assert.notEqual(await paperOf(page), light);
        for (const width of [390, 1900]) {
            await page.setViewportSize({ width, height: 800 });
            assert.ok(Math.abs(await widthOf(page, 'main') - 0.98 * width) < 3);
            for (const text of await page.locator('#heading text:visible').all()) await assertInView(page, text);
        }
    },

    async search(page) {
        const verdicts = [['[truncated]', '2.0%'], ['RARE_', '7.0%'], ['/^(rare_[12]|common)$/', '93.0%'], ['leaf', '7.0%'], ['c.mmon', /no function/i], ['/(/', 'not'], [' leaf ', '7.0%']];
        for (const [text, verdict] of verdicts) {
            await page.fill('#search', text);
            await says(page, '#matches', verdict);
        }
        await page.fill('#search', '');
        await says(page, '#unlisted', '--min hides 8 smaller functions');
        assert.deepEqual(await tableRows(page), ['91 91 common', '7 7 leaf', '0 98 main']);
        await page.fill('#search', 'rare_3');
        await page.click('#functions td >> text=rare_3');
        await says(page, '#details', 'rare_3: 1 sample,');

        await open(page, 'a.svg');
        assert.equal(await svgBox(page, 'rare_1').count(), 0);
        for (const [text, verdict] of verdicts) {
            await searchSvg(page, text);
            await says(page, '#details', verdict);
        }
    },

    async deep(page) {
        await page.setViewportSize({ width: 1000, height: 600 });
        await page.locator('#graph').scrollIntoViewIfNeeded();
        for (const part of ['#flame-window', '#details']) await assertInView(page, page.locator(part));
        assert.deepEqual([await flameAt(page, 0.99), await flameAt(page, 0.75)], ['all', 'wide']);
        await page.click('#functions td >> text=step_400');
        await says(page, '#details', 'step_400: 1 sample');
        await page.click('#unzoom');
        await page.check('#invert');
        await until(page, () => flame.inverted);
        assert.equal(await flameAt(page, 0.01), 'all');

        await open(page, 'a.svg');
        await assertInView(page, svgBox(page, 'wide').locator('rect'));
        await page.evaluate(() => window.scrollTo(0, 2000));
        await until(page, () => ['heading', 'footer'].every((id) => {
            const { top, bottom } = document.getElementById(id).getBoundingClientRect();
            return window.scrollY === 2000 && top > -1 && bottom < window.innerHeight + 1;
        }));
    },

    async overTime(page) {
        await page.click('#functions td >> text=parse');
        await says(page, '#details', 'parse: 16 samples');
        for (const part of ['#flame-window', '#plot']) await assertInView(page, page.locator(part));
        await says(page, '#plot-part', 'parse by timeAt most 4 threads; the median is 2.');
        const heights = [];
        for (let run = 0; run < 6; run++) {
            const colours = await coloursAt(page, '#plot', run);
            heights.push(colours.filter(([red, , blue]) => red - blue > 100).length / 20);
        }
        assert.deepEqual(heights, [2, 2, 4, 4, 2, 2]);
        await page.check('#invert');
        await clickFlame(page, 'load');
        await says(page, '#details', 'load: 6 samples');
        await says(page, '#plot-part', 'At most 1 thread;');
        await page.click('#functions td >> text=main');
        await says(page, '#details', 'main: 17 samples');

        await page.click('#functions td >> text=early');
        await drag(page, 5, 5);
        await says(page, '#details', 'The zoom is on early, which has no samples here');
        await page.click('#everything');
        await says(page, '#details', 'early: 1 sample');

        await page.click('#unzoom');
        await page.selectOption('#state', 'running');
        await says(page, '#span', ': 17 samples');
        assert.deepEqual(await ranking(page, 'waits'), ['2.8 running']);
    },

    async difference(page) {
        const redness = async (name) => {
            const fill = await svgBox(page, name).locator('rect').first().getAttribute('fill');
            return parseInt(fill.slice(1, 3), 16) - parseInt(fill.slice(5), 16);
        };
        assert.ok(await redness('parse') > 0);
        assert.ok(await redness('run') < 0);
        assert.equal(await svgBox(page, 'parse').locator('text').textContent(), '+51.4 (+257%) parse');
    },

    async page(page) {
        await says(page, '#span', '100 samples');
        assert.deepEqual((await tableRows(page)).slice(0, 3), ['55 55 lock', '25 75 run', '20 20 parse']);
        await page.press('th[data-by=total] button', 'Enter');
        assert.equal((await tableRows(page))[0], '0 100 main');
        await clickFlame(page, 'parse');
        await says(page, '#details', 'parse: 20 samples');
        for (const key of ['Escape', 'ArrowUp', 'ArrowUp', 'ArrowLeft', 'Enter']) await page.press('#flame', key);
        await says(page, '#details', 'flush: 5 samples');
        assert.ok(await page.isEnabled('#unzoom'));
        await page.check('#invert');
        await says(page, '#details', 'all: 100');
        await page.press('#flame', 'ArrowDown');
        await says(page, '#details', 'lock: 55 samples');
        await page.keyboard.type('//^(run|flush)/');
        await says(page, '#matches', '80.0% match');
        assert.deepEqual(await tableRows(page), ['25 75 run', '0 5 flush']);
        for (const next of ['run: 75 samples', 'flush: 5 samples', 'run: 75 samples']) {
            await page.keyboard.press('Enter');
            await says(page, '#details', next);
            await assertInView(page, page.locator('#flame-window'));
        }

        const light = await paperOf(page);
        await page.emulateMedia({ colorScheme: 'dark' });
        await says(page, '#theme', 'Light');
        assert.notEqual(await paperOf(page), light);
        await page.click('#theme');
        assert.equal(await paperOf(page), light);
    },

    async stall(page) {
        await says(page, '#span', '75 samples');
        await finds(page, 'A deadlock holds');
        for (const part of ['#load', '#finding article:visible > h2']) await assertInView(page, page.locator(part));
        assert.ok((await ranking(page, 'waits')).includes('0.25 the mutex table_lock, in a deadlock'));
        await drag(page, 2, 2);
        await finds(page, /^A deadlock holds 2 of [23] active threads/);
        await says(page, '#span', ': 15 samples');
        assert.equal((await tableRows(page))[0].split(' ')[0], '10');
        await page.click('#finding article:visible [data-link] button');
        await says(page, '#details', 'all: 10 samples');
        await drag(page, 0, 1);
        await says(page, '#span', ': 40 samples');
        assert.doesNotMatch(await textOf(page, 'main'), /deadlock/);
        await drag(page, 2, 2);
        await page.press('#load', 'Shift+ArrowLeft');
        await says(page, '#span', ': 35 samples');
        await page.selectOption('#state', 'running');
        await says(page, '#span', ': 0 samples');
        await page.selectOption('#state', '');
        await page.click('#everything');
        await says(page, '#span', '75 samples');

        await page.setViewportSize({ width: 390, height: 800 });
        await page.reload();
        await page.click('#wait-details summary');
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
        assert.ok((await page.locator('#functions td:last-child').first().boundingBox()).width > 150);
    },

    async running(page) {
        await page.press('#load', 'End');
        await says(page, '#span', /^\d/);
        assert.match((await ranking(page, 'waits')).join(), /^[\d.]+ running$/);
    },

    async mixed(page) {
        assert.match(await textOf(page, '#finding'), /Only of the 2 of 4 runs.*A deadlock holds 2 of/s);
        await says(page, '#scope', /late\.db, dump, trace, early\.db.*2 of the 4 runs .* did not record what threads wait for/s);
        const seen = [];
        for (let column = 0; column < 4; column++) {
            await page.press('#load', 'ArrowRight');
            await page.evaluate(() => redraw());
            seen.push(`${await textOf(page, '#span')}\n${await textOf(page, '#finding')}`);
        }
        assert.ok(seen[0] < seen[1], seen);
        [/^\d.*: 15 samples\nA deadlock holds 2/, /^\d.*: 20 samples\n(?!A deadlock)/, /^Undated step 1: 100 samples\n.* samples? /s, /^Undated step 2: 2 samples\n.*a mutex/s]
            .forEach((wanted, column) => assert.match(seen[column], wanted));
        await drag(page, 0, 2);
        await says(page, '#rankings-hint', 'means over 10 rounds. Runs that have only sums are left out');
    },

    async rowLock(page) {
        await finds(page, /^3 of [\d.]+ active threads .*row lock/);
        for (const map of ['#load', '#bands', '#cpu'])
            assert.deepEqual([(await coloursAt(page, map, 0)).some(isRed), (await coloursAt(page, map, 1)).some(isRed)], [false, map !== '#cpu']);
        await drag(page, 0, 0);
        await finds(page, /^No stall/);
        await drag(page, 1, 1);
        await finds(page, /^3 of [\d.]+ active threads .*row lock/);
        assert.match(await textOf(page, '#finding'), /held by\s+connection \d+ .*is idle in a transaction/);
        assert.equal((await ranking(page, 'statements'))[0], '3 UPDATE t SET k = ? WHERE id = ?');
        assert.equal((await ranking(page, 'waits'))[0], '3 a row lock on app.t (index PRIMARY)');
        assert.match((await ranking(page, 'connections')).join(), /^(1 connection \d+ \(root@\w*\),?){3}/);
        assert.match(await page.evaluate(() => bands.bands[0].label), /^connection \d+$/);
        for (const [facet, key] of [['statement', 'UPDATE t'], ['user', 'root@'], ['database', 'app'], ['wait', 'a row lock']]) {
            await page.selectOption('#by', facet);
            await says(page, '#load-key', key);
        }
        await page.click('#statements button');
        await says(page, '#details', 'all: 15 samples');
        await assertInView(page, page.locator('#flame-window'));
        await page.click('#connections button');
        await says(page, '#details', 'all: 5 samples');
        for (let chips = 0; chips < 2; chips++) await page.click(`.chip >> nth=${1 - chips}`);
        assert.doesNotMatch((await tableRows(page)).join(), /my_net_read_packet/);
        await page.uncheck('#hide-idle');
        await says(page, '#functions', 'poll');
    },

    /** Ten runs of 10 s a minute apart, of which the last three are an hour late. */
    async stalls(page) {
        await says(page, '#stalls', /^2026-03-01 08:33:00, for 2.2 min: 6 of [\d.]+ active threads .*the mutex/);
        await says(page, '#zone', 'UTC+05:30');
        const [first, second, last] = await page.evaluate(() => [0, 1, 9].map((column) => load.chart.edgesOf(column)[0]));
        assert.ok(Math.abs((last - first) / (second - first) - 69) < 0.01);
        const inkAt = (x) => page.$eval('#load', (canvas, at) => {
            const copy = new OffscreenCanvas(1, LOAD_HEIGHT).getContext('2d');
            copy.drawImage(canvas, -at, 0);
            const { data } = copy.getImageData(0, 0, 1, LOAD_HEIGHT);
            return data.filter((alpha, place) => place % 4 === 3 && alpha).length / LOAD_HEIGHT;
        }, Math.round(x));
        assert.ok(await inkAt(first + 1) === 1 && await inkAt((first + last) / 2) < 0.1, 'a gap has no ground');
        assert.ok((await coloursAt(page, '#load', 4, 10)).slice(-10).some(isRed));
        assert.ok(!(await coloursAt(page, '#load', 1, 10)).slice(-10).some(isRed));

        await drag(page, 4, 4);
        assert.deepEqual(await selection(page), [3, 6]);
        await finds(page, /^6 of [\d.]+ active threads/);
        await page.keyboard.press('Escape');
        assert.equal(await selection(page), null);
        await drag(page, 6, 9);
        await finds(page, /^No stall/);
        assert.ok(await page.isHidden('#stalls-part'));
        await drag(page, 1, 8);
        await says(page, '#caption', 'The stall in the selection, 2026-03-01 08:33:00 to 08:35:10 UTC+05:30');
        await page.click('#stalls button');
        assert.deepEqual(await selection(page), [3, 6]);
    },

    async address(page) {
        const state = async () => {
            await page.evaluate(() => redraw());
            const texts = await Promise.all(['#span', '#filters', '#details', '#load-key', '#matches'].map((part) => page.textContent(part)));
            return [...texts, await page.inputValue('#search'), await page.inputValue('#state'), await page.isChecked('#invert'),
                await page.evaluate(() => load.chart.first)].join('|');
        };
        const actions = [() => page.click('#stalls button'), () => page.click('#magnify'), () => page.selectOption('#by', 'wait'),
            () => page.selectOption('#state', 'blocked'), () => page.click('#waits button'), () => clickFlame(page, 'update_table'),
            () => page.locator('#search').pressSequentially('lock'), () => page.check('#invert')];
        const states = [await state()];
        for (const action of actions) {
            await action();
            states.push(await state());
        }
        assert.equal(new Set(states).size, states.length);
        await page.reload();
        assert.equal(await state(), states.at(-1));
        for (const [way, wanted] of [...states.slice(0, -1).reverse().map((each) => ['goBack', each]), ...states.slice(1).map((each) => ['goForward', each])]) {
            await page[way]();
            assert.equal(await state(), wanted, way);
        }
        await page.goto(`${page.url().split('#')[0]}#span=x~&state=constructor&by=__proto__&finding=9.9&zoom=none&sort=x&function=`);
        assert.match(await state(), /^The whole time/);

        await page.setViewportSize({ width: 700, height: 600 });
        await page.click('#functions td >> text=update_table');
        const [bar, graph] = await Promise.all(['#bar', '#graph'].map((part) => page.locator(part).boundingBox()));
        assert.ok(graph.y >= bar.y + bar.height);
    },

    /** For the benchmark: prints the milliseconds until the page was first drawn. */
    async opening(page) {
        console.log(await page.evaluate(() => new Promise((resolve) => {
            window.requestAnimationFrame(() => setTimeout(() => resolve(Math.round(performance.now()))));
        })));
    },

    /** A quarter of the samples, all of them distinct stacks, end in "hot". */
    async thinned(page) {
        assert.ok(await page.isVisible('#thinned'));
        await says(page, '#span', ': 400,000 samples');
        await page.click('#functions td >> text=hot');
        const samples = Number((await textOf(page, '#details')).match(/^hot: ([\d,]+)/)[1].replace(',', ''));
        // Over 50,000 draws, a share of a quarter has a standard error of under 0.2 points, or 800 samples.
        assert.ok(Math.abs(samples - 100000) < 4000, samples);
    },

    async names(page) {
        const isSvg = page.url().endsWith('.svg');
        const shown = (await page.locator(isSvg ? '#boxes title' : '#functions td').allTextContents()).join('\n');
        for (const name of ['</script><script>document.title="owned"</script>', ']]><!--', 'bad\\xff', '<img src=x onerror=alert(1)>', '{{data}}&amp'])
            assert.ok(shown.includes(name), name);
        assert.notEqual(await page.title(), 'owned');
        assert.equal(await page.locator('img').count(), 0);
        if (isSvg) {
            await open(page, 'hidden.svg');
            await searchSvg(page, ']]><!--');
            await says(page, '#details', '7.1% is too small to draw');
        } else {
            await says(page, '#finding', '<img src=x onerror=alert(2)>');
        }
    },

    async hosts(page) {
        await page.press('#hosts', 'ArrowUp');
        await says(page, '#cell', /^4 of 4 hosts had 32 to 64 threads active, 2026-03-01 /);
        await says(page, '#cell-hosts', /db2.*39 threads.*pmp why \S+@host=db2,since=2026-03-01T05:3[012]:00\.\d+Z,until=/);
        await says(page, '#cell-hosts', "it's \\ <b>");
        const { width, height } = await page.locator('#hosts').boundingBox();
        await page.click('#hosts', { position: { x: width - 3, y: height - 22 - 17 * 3.5 } });
        await says(page, '#cell', /^4 of 4 hosts had 4 to 8 threads active/);
    },

    async large(page) {
        await says(page, '#span', '100,000 samples');
        await drag(page, 0, 9);
        await says(page, '#span', ': 50,000 samples');
        await page.check('#invert');
        await page.fill('#search', 'f11_');
        await says(page, '#matches', '100.0% match');
        assert.equal(await page.evaluate(() => (redraw(), counts.samples)), 50000);
        assert.ok(await page.locator('*').count() < 1000);
    },
};

async function main(name, file) {
    const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
    try {
        const page = await browser.newPage({ viewport: { width: 1280, height: 1000 }, timezoneId: 'Asia/Kolkata' }), problems = [];
        page.setDefaultTimeout(60000);
        page.on('console', (message) => problems.push(message.text()));
        page.on('pageerror', (error) => problems.push(error.stack));
        page.on('request', (request) => request.isNavigationRequest() || problems.push(request.url()));
        await page.goto(`file://${file}`);
        await steps[name](page).finally(() => assert.deepEqual(problems, []));
    } finally {
        await browser.close();
    }
}

main(...process.argv.slice(2));
