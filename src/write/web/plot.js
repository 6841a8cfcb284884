// How many threads were in the box that is zoomed to, or in the functions that match the search, over time.
/* global data, isWaiting, byId, cssColour, spellCount, sumColumns, hasRounds, columnCount, Chart */
/* exported FunctionPlot */

const PLOT_HEIGHT = 80;

class FunctionPlot {
    constructor() {
        this.chart = new Chart('plot', 110, (column) => this.describe(column));
        this.countsThreads = data.columns.some((_, column) => hasRounds(column));
        this.unit = this.countsThreads ? 'thread' : 'sample';
    }

    /** @param {Uint8Array | null} inside for each node, whether it counts; null hides the plot */
    show(title, inside, passes, [first, end]) {
        byId('plot-part').hidden = !inside || columnCount < 2;
        if (byId('plot-part').hidden) return;
        const [others, waiting] = sumColumns(2, ({ id, node, kind }) => inside[node] && passes[id] ? Number(isWaiting(kind.activity)) : -1);
        Object.assign(this, { all: others.map((samples, column) => samples + waiting[column]), waiting });

        const heights = data.columns.map((_, column) => this.heightOf(column));
        const selected = heights.slice(first, end).filter((height) => height !== null).sort((a, b) => a - b);
        this.most = Math.max(...heights);
        byId('plot-title').textContent = `${title} by time`;
        byId('plot-summary').textContent = selected.length
            ? `At most ${spellCount(selected.at(-1), this.unit)}; the median is ${spellCount(selected[selected.length >> 1])}.` : '';
    }

    /** It is null for a column of sums among columns of threads, as the two have no common scale. */
    heightOf(column) {
        if (!this.countsThreads) return this.all[column];
        return hasRounds(column) ? this.all[column] / data.columns[column].rounds : null;
    }

    describe(column) {
        return hasRounds(column) ? spellCount(this.heightOf(column), 'thread') : spellCount(this.all[column], 'sample');
    }

    paint(context) {
        const [faint, panel, running, wait] = ['faint', 'panel', 'running', 'wait'].map(cssColour), { gutter } = this.chart;
        context.fillStyle = faint;
        context.fillText(spellCount(this.most, this.unit), gutter - 8, 7);
        context.fillText('0', gutter - 8, PLOT_HEIGHT - 6);
        this.chart.eachCell((column) => this.heightOf(column), (column, x, width) => {
            if (this.heightOf(column) === null) return;
            const height = this.all[column] && Math.max(1, PLOT_HEIGHT * this.heightOf(column) / this.most);
            const waiting = height && height * this.waiting[column] / this.all[column];
            for (const [colour, top] of [[panel, PLOT_HEIGHT], [wait, height], [running, height - waiting]]) {
                context.fillStyle = colour;
                context.fillRect(x, PLOT_HEIGHT - top, width, top);
            }
        });
    }

    draw() {
        if (!byId('plot-part').hidden) this.chart.draw(PLOT_HEIGHT, (context) => this.paint(context));
    }
}
