// browser.js STEPS FILE: opens the file in Chromium and takes those steps. Used by pictures.test.
/* global flame, maps, counts, redraw */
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
    const { x, y, width } = await page.locator('#bands').boundingBox(), gutter = await page.evaluate(() => maps.gutter);
    await page.mouse.move(x + gutter + from * (width - gutter), y + 5);
    await page.mouse.down();
    await page.mouse.move(x + gutter + to * (width - gutter), y + 5, { steps: 3 });
    await page.mouse.up();
}

const steps = {
    async svg(page) {
        const whole = await widthOf(page, 'main');
        assert.ok(Math.abs(await widthOf(page, 'parse') / whole - 0.2) < 0.01);
        await svgBox(page, 'parse').hover();
        await says(page, '#details', /parse \(20 /);
        await svgBox(page, 'parse').click();
        assert.ok(Math.abs(await widthOf(page, 'parse') - whole) < 2);
        assert.ok(await svgBox(page, 'flush').isHidden());
        await page.click('#reset');
        assert.ok(await svgBox(page, 'flush').isVisible());
        page.once('dialog', (dialog) => dialog.accept('^lo'));
        await page.click('#search');
        await says(page, '#details', '55.0%');
        assert.equal(await page.locator('.match').count(), 2);
    },

    async difference(page) {
        const redness = async (name) => {
            const fill = await svgBox(page, name).locator('rect').first().getAttribute('fill');
            return parseInt(fill.slice(1, 3), 16) - parseInt(fill.slice(5), 16);
        };
        assert.ok(await redness('parse') > 0);
        assert.ok(await redness('run') < 0);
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
        await page.keyboard.type('/^(run|flush)');
        await says(page, '#span', '80.0% match');
        assert.deepEqual(await tableRows(page), ['25 75 run', '0 5 flush']);

        const paper = () => page.$eval('body', (body) => body.ownerDocument.defaultView.getComputedStyle(body).backgroundColor);
        const light = await paper();
        await page.emulateMedia({ colorScheme: 'dark' });
        await says(page, '#theme', 'Light');
        assert.notEqual(await paper(), light);
        await page.click('#theme');
        assert.equal(await paper(), light);
    },

    async stall(page) {
        await says(page, '#span', '75 samples');
        await says(page, '#waits', '== Deadlock ==');
        const reds = await page.$eval('#bands', (canvas) => {
            const { width, height } = canvas, { data } = canvas.getContext('2d').getImageData(0, 0, width, height);
            const isRedAt = (x) => data.some((red, i) => i % (4 * width) === 4 * x && red > 150 && data[i + 1] < 60);
            return [0.3, 0.5, 0.7, 0.9].map((part) => isRedAt(Math.round(width * part)));
        });
        assert.deepEqual(reds, [false, false, true, false]);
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
    },

    async names(page) {
        const isSvg = page.url().endsWith('.svg');
        const shown = (await page.locator(isSvg ? '#boxes title' : '#functions td').allTextContents()).join('\n');
        for (const name of ['</script><script>document.title="owned"</script>', ']]><!--', 'bad\\xff', '<img src=x onerror=alert(1)>', '{{data}}&amp'])
            assert.ok(shown.includes(name), name);
        assert.notEqual(await page.title(), 'owned');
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
