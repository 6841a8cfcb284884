// How many threads were in the chosen function, or in those that match the search, over time.
/* global data, isWaiting, byId, cssColour, spellCount, eachSpell, hasRounds, columnCount */
/* exported FunctionPlot */

const PLOT_HEIGHT = 80;

class FunctionPlot {
    constructor(timeline) {
        this.timeline = timeline;
        this.countsThreads = data.columns.some((_, column) => hasRounds(column));
        this.unit = this.countsThreads ? 'thread' : 'sample';
        timeline.listen(byId('plot'), (column) => this.describe(column));
    }

    /** @param {Uint8Array | null} inside for each node, whether it counts; null hides the plot */
    show(title, inside, keeps) {
        byId('plot-part').hidden = !inside || columnCount < 2;
        if (byId('plot-part').hidden) return;
        const [all, waiting] = [0, 0].map(() => new Float64Array(columnCount + 1));
        eachSpell(({ node, activity }, first, end, samples) => {
            if (!inside[node] || !keeps(activity)) return;
            for (const changes of isWaiting(activity) ? [all, waiting] : [all]) {
                changes[first] += samples;
                changes[end] -= samples;
            }
        });
        for (const changes of [all, waiting])
            for (let column = 1; column < columnCount; column++) changes[column] += changes[column - 1];
        Object.assign(this, { all, waiting });

        const heights = data.columns.map((_, column) => this.heightOf(column)).filter((height) => height !== null).sort((a, b) => a - b);
        this.most = heights.at(-1);
        byId('plot-title').textContent = `${title} by time`;
        byId('plot-summary').textContent = `At most ${spellCount(this.most, this.unit)}; the median is ${spellCount(heights[heights.length >> 1])}.`;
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
        const [faint, panel, running, wait] = ['faint', 'panel', 'running', 'wait'].map(cssColour), { gutter } = this.timeline;
        context.fillStyle = faint;
        context.fillText(spellCount(this.most, this.unit), gutter - 8, 7);
        context.fillText('0', gutter - 8, PLOT_HEIGHT - 6);
        this.timeline.eachCell((column) => this.heightOf(column), (column, x, width) => {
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
        if (!byId('plot-part').hidden) this.timeline.draw(byId('plot'), PLOT_HEIGHT, (context) => this.paint(context));
    }
}
