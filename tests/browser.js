// browser.js STEPS FILE: opens the file in Chromium and takes those steps. Used by pictures.test.
/* global AXIS, flame, timeline, counts, redraw */
'use strict';
const assert = require('node:assert/strict');
const { chromium } = require('playwright-core');

const says = (page, selector, text) => page.locator(selector, { hasText: text }).waitFor();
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

/** Drags across those parts of the time. */
async function drag(page, from, to) {
    const { x, y, width } = await page.locator('#bands').boundingBox(), gutter = await page.evaluate(() => timeline.gutter);
    await page.mouse.move(x + gutter + from * (width - gutter), y + 5);
    await page.mouse.down();
    await page.mouse.move(x + gutter + to * (width - gutter), y + 5, { steps: 3 });
    await page.mouse.up();
}

/** Opens another file of the same folder. */
const open = (page, name) => page.goto(new URL(name, page.url()).href);
const textOf = (page, selector) => page.locator(selector).innerText();
const paperOf = (page) => page.evaluate(() => window.getComputedStyle(document.body ?? document.documentElement).backgroundColor);

async function searchSvg(page, text) {
    page.once('dialog', (dialog) => dialog.accept(text));
    await page.click('#search');
}

/** The colours in a canvas, as [red, green, blue], from top to bottom at that part of the time. */
function coloursAt(page, selector, part, below = 0) {
    return page.$eval(selector, (canvas, [at, more]) => {
        const x = Math.round(timeline.gutter + at * (canvas.width - timeline.gutter));
        const copy = new OffscreenCanvas(1, canvas.height).getContext('2d');
        copy.drawImage(canvas, -x, 0);
        const { data } = copy.getImageData(0, 0, 1, canvas.height - AXIS + more);
        return Array.from({ length: data.length / 4 }, (_, y) => [...data.slice(4 * y, 4 * y + 3)]);
    }, [part, below]);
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
        const verdicts = [['[truncated]', '2.0%'], ['RARE_', '7.0%'], ['/^(rare_[12]|common)$/', '93.0%'], ['leaf', '7.0%'], ['c.mmon', 'no function'], ['/(/', 'not']];
        for (const [text, verdict] of verdicts) {
            await page.fill('#search', text);
            await says(page, '#span', verdict);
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
        await page.waitForFunction(() => flame.inverted);
        assert.equal(await flameAt(page, 0.01), 'all');

        await open(page, 'a.svg');
        await assertInView(page, svgBox(page, 'wide').locator('rect'));
        await page.evaluate(() => window.scrollTo(0, 2000));
        await page.waitForFunction(() => ['heading', 'footer'].every((id) => {
            const { top, bottom } = document.getElementById(id).getBoundingClientRect();
            return window.scrollY === 2000 && top > -1 && bottom < window.innerHeight + 1;
        }));
    },

    async overTime(page) {
        await page.click('#functions td >> text=parse');
        await says(page, '#details', 'parse: 10 samples');
        for (const part of ['#flame-window', '#plot']) await assertInView(page, page.locator(part));
        await says(page, '#plot-part', 'parse by timeAt most 4 threads; the median is 2.');
        const heights = [];
        for (let run = 0; run < 6; run++) {
            const colours = await coloursAt(page, '#plot', (run + 0.5) / 6);
            heights.push(colours.filter(([red, , blue]) => red - blue > 100).length / 20);
        }
        assert.deepEqual(heights, [2, 2, 4, 4, 2, 2]);
        await page.click('#next-place');
        await says(page, '#details', 'parse: 6 samples');

        await page.click('#functions td >> text=early');
        await page.locator('#bands').scrollIntoViewIfNeeded();
        await drag(page, 0.9, 0.9);
        await says(page, '#verdict', '2 active threads, and none is seen to be held up.');
        await says(page, '#details', 'The zoom is on early, which has no samples here');
        await page.click('#everything');
        await says(page, '#details', 'early: 1 sample');
    },

    async difference(page) {
        const redness = async (name) => {
            const fill = await svgBox(page, name).locator('rect').first().getAttribute('fill');
            return parseInt(fill.slice(1, 3), 16) - parseInt(fill.slice(5), 16);
        };
        assert.ok(await redness('parse') > 0);
        assert.ok(await redness('run') < 0);
        assert.equal(await svgBox(page, 'parse').locator('text').textContent(), '+51.4 parse');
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
        await says(page, '#span', '80.0% match');
        assert.deepEqual(await tableRows(page), ['25 75 run', '0 5 flush']);

        const light = await paperOf(page);
        await page.emulateMedia({ colorScheme: 'dark' });
        await says(page, '#theme', 'Light');
        assert.notEqual(await paperOf(page), light);
        await page.click('#theme');
        assert.equal(await paperOf(page), light);
    },

    async stall(page) {
        await says(page, '#span', '75 samples');
        await says(page, '#finding h2', 'A deadlock holds');
        await assertInView(page, page.locator('#finding'));
        await says(page, '#waits', '0.5 threads in a deadlock on average, and 2 at the peak');
        await page.click('#worst');
        await says(page, '#verdict', /^2 of [23] active threads waited for each other, in a deadlock\.$/);
        await says(page, '#waits', /2 threads in a deadlock.*mutex table_lock.*held by(left|right)-\d+, which waits for mutex/s);
        await drag(page, 0.1, 0.4);
        await says(page, '#verdict', /^1 of \d active threads waited for /);
        assert.doesNotMatch(await textOf(page, '#waits'), /deadlock/);
        await drag(page, 0.6, 0.6);
        await says(page, '#span', ': 15 samples');
        assert.equal((await tableRows(page))[0].split(' ')[0], '10');
        await says(page, '#details', 'all: 15 samples');
        await page.press('#bands', 'Shift+ArrowLeft');
        await says(page, '#span', ': 35 samples');
        await page.selectOption('#state', 'running');
        await says(page, '#span', ': 0 samples');
        await page.selectOption('#state', 'all');
        await page.click('#everything');
        await says(page, '#span', '75 samples');
        await page.click('.wait[open] button >> nth=0');
        await says(page, '#details', ': 5 samples');

        await page.setViewportSize({ width: 390, height: 800 });
        await page.reload();
        await page.click('#wait-details summary');
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390);
        assert.ok((await page.locator('#functions td:last-child').first().boundingBox()).width > 150);
    },

    async running(page) {
        await page.press('#bands', 'End');
        await says(page, '#verdict', /^[\d.]+ of [\d.]+ active threads? (ran, most often in |waited for a CPU).*, among those that the filters keep\.$/);
    },

    async mixed(page) {
        await says(page, '#finding', /Only of the 2 of 4 runs.*A deadlock holds 2 of/s);
        await says(page, '#scope', /late\.db, dump, trace, early\.db.*2 of the 4 runs .* did not record what threads wait for/s);
        const seen = [];
        for (let column = 0; column < 4; column++) {
            await page.press('#bands', 'ArrowRight');
            seen.push(await page.evaluate(() => (redraw(), ['span', 'verdict'].map((id) => document.getElementById(id).textContent).join('\n'))));
        }
        assert.ok(seen[0] < seen[1], seen);
        [/^\d.*: 15 samples\n2 of .* deadlock/, /^\d.*: 20 samples\n/, /^Undated step 1: 100 samples\n100 active samples/, /^Undated step 2: 2 samples\n1 of 2 active threads waited for a /]
            .forEach((wanted, column) => assert.match(seen[column], wanted));
        await drag(page, 0.1, 0.6);
        await says(page, '#waits', '1 thread in a deadlock');
        await says(page, '#waits-hint', 'Means over the 10 rounds of the span. Runs that have only sums are left out');
    },

    async rowLock(page) {
        await says(page, '#finding h2', /^3 of [\d.]+ active threads .*row lock/);
        for (const map of ['#bands', '#cpu'])
            assert.deepEqual([(await coloursAt(page, map, 0.3)).some(isRed), (await coloursAt(page, map, 0.8)).some(isRed)], [false, map === '#bands']);
        await page.click('#worst');
        await says(page, '#verdict', /^3 of [\d.]+ active threads waited for .*row lock.* (Suspect:|Held by) connection \d+ .*is idle in an open transaction/);
        for (const part of ['#finding', '#waits']) await says(page, part, /3 . +UPDATE t SET k = \? WHERE id = \? +connections \d/);
        await page.check('#hide-idle');
        await page.waitForFunction(() => counts.samples < 100 && counts.samples >= 15);
        assert.doesNotMatch(await textOf(page, '#waits') + await textOf(page, '#states'), /\bidle$/m);
        assert.doesNotMatch((await tableRows(page)).join(), /my_net_read_packet/);
    },

    async stalls(page) {
        await says(page, '#stalls', /for 2.2 min: 6 threads in update_table, usually 0/);
        await page.click('#stalls button');
        assert.deepEqual(await page.evaluate(() => timeline.span), [3, 6]);
        await says(page, '#verdict', /^6 of [\d.]+ active threads waited for /);
        await page.click('#everything');
        const { width, height } = await page.locator('#bands').boundingBox(), gutter = await page.evaluate(() => timeline.gutter);
        assert.ok((await coloursAt(page, '#bands', 0.45, 10)).slice(-10).some(isRed));
        assert.ok(!(await coloursAt(page, '#bands', 0.15, 10)).slice(-10).some(isRed));
        await page.click('#bands', { position: { x: gutter + 0.45 * (width - gutter), y: height - 27 } });
        assert.deepEqual(await page.evaluate(() => timeline.span), [3, 6]);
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
            for (const part of ['#finding', '#waits']) await says(page, part, '<img src=x onerror=alert(2)>');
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
        await drag(page, 0.01, 0.49);
        await says(page, '#span', ': 50,000 samples');
        await page.check('#invert');
        await page.fill('#search', 'f11_');
        await says(page, '#span', '100.0% match');
        assert.equal(await page.evaluate(() => (redraw(), counts.samples)), 50000);
        assert.ok(await page.locator('*').count() < 1000);
    },
};

async function main(name, file) {
    const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
    try {
        const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } }), troubles = [];
        page.setDefaultTimeout(60000);
        page.on('console', (message) => troubles.push(message.text()));
        page.on('pageerror', (error) => troubles.push(error.stack));
        page.on('request', (request) => request.isNavigationRequest() || troubles.push(request.url()));
        await page.goto(`file://${file}`);
        await steps[name](page).finally(() => assert.deepEqual(troubles, []));
    } finally {
        await browser.close();
    }
}

main(...process.argv.slice(2));
