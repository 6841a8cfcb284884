// The heat map of how many threads used how much of a CPU.
/* global data, byId, cssColour, spellCount, addKey, columnCount, Chart */
/* exported CpuMap, mixColours */

const CPU_ROW = 11, CPU_BUCKETS = 11;
/** The strongest shade takes at least this many threads, so that a calm server looks calm. */
const FULL_SHADE = 3;

function mixColours(from, to, part) {
    const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
    return `rgb(${[1, 3, 5].map((at) => Math.round(channel(from, at) * (1 - part) + channel(to, at) * part))})`;
}

const spellBucket = (bucket) => bucket ? `${10 * bucket - 10}-${10 * bucket}%` : 'none';

class CpuMap {
    constructor() {
        this.chart = new Chart('cpu', 72, (column, y) => this.describe(column, y));
        this.mostThreads = Math.max(FULL_SHADE, ...data.columns.map((column) => Math.max(0, ...column.cpu.slice(1))));
        byId('cpu-part').hidden = columnCount < 2 || !data.columns.some((column) => column.cpu.length);
    }

    describe(column, y) {
        const bucket = CPU_BUCKETS - 1 - Math.floor(y / CPU_ROW), threads = data.columns[column].cpu[bucket];
        return threads === undefined ? '' : `${spellCount(threads, 'thread')} used ${spellBucket(bucket)} of a CPU`;
    }

    paint(context) {
        const [few, many, faint, panel, grey] = ['few', 'many', 'faint', 'panel', 'line'].map(cssColour);
        const shade = (threads) => mixColours(few, many, Math.log1p(4 * threads) / Math.log1p(4 * this.mostThreads));
        byId('cpu-key').replaceChildren();
        for (let threads = 1; threads <= this.mostThreads; threads *= this.mostThreads > 100 ? 10 : 3)
            addKey(byId('cpu-key'), shade(threads), spellCount(threads));
        for (let bucket = 0; bucket < CPU_BUCKETS; bucket++) {
            const y = CPU_ROW * (CPU_BUCKETS - 1 - bucket), threadsIn = (column) => data.columns[column].cpu[bucket] ?? 0;
            context.fillStyle = faint;
            if (bucket % 2 === 0) context.fillText(spellBucket(bucket), this.chart.gutter - 8, y + CPU_ROW / 2 + 0.5);
            this.chart.eachCell(threadsIn, (column, x, width) => {
                // Threads that used none are no heat, however many they are.
                context.fillStyle = !threadsIn(column) ? panel : bucket ? shade(threadsIn(column)) : grey;
                context.fillRect(x, y, width, CPU_ROW - 1);
            });
        }
    }

    draw() {
        if (!byId('cpu-part').hidden) this.chart.draw(CPU_ROW * CPU_BUCKETS, (context) => this.paint(context));
    }
}
