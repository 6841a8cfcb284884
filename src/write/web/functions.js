// The table of functions.
/* global data, byId, make, spellCount, spellShare, shareCell, frameName, frameOf, isOutermost */
/* exported FunctionTable */

const FIRST_ROWS = 25, MORE_ROWS = 200;

class FunctionTable {
    constructor(hasStates) {
        Object.assign(this, { by: 'self', reversed: false, limit: FIRST_ROWS });
        if (!hasStates) document.querySelector('#functions [data-by="running"]').remove();
        this.headings = [...document.querySelectorAll('#functions th')];
        for (const heading of this.headings)
            heading.addEventListener('click', () => {
                this.reversed = this.by === heading.dataset.by && !this.reversed;
                this.by = heading.dataset.by;
                this.draw();
            });
        byId('more').addEventListener('click', () => {
            this.limit += MORE_ROWS;
            this.draw();
        });
    }

    show(counts) {
        this.samples = counts.samples;
        this.rows = data.frames.map((_, frame) => ({ frame, name: frameName(frame), self: 0, total: 0, running: 0 }));
        frameOf.forEach((frame, node) => {
            const row = this.rows[frame];
            row.self += counts.self[node];
            if (!isOutermost[node]) return;
            row.total += counts.total[node];
            row.running += counts.total[node] - counts.waiting[node];
        });
    }

    cell(row, column) {
        if (column === 'name') return make('td', row.name);
        return shareCell(row[column] / this.samples, spellCount(row[column]), make('small', spellShare(row[column], this.samples)));
    }

    draw() {
        const { by, reversed, marked } = this;
        const byName = (a, b) => a.name < b.name ? -1 : 1;
        const order = by === 'name' ? byName : (a, b) => b[by] - a[by] || b.total - a.total || byName(a, b);
        const rows = this.rows.filter((row) => row.total && (!marked || marked[row.frame])).sort(order);
        if (reversed) rows.reverse();
        for (const heading of this.headings)
            heading.ariaSort = heading.dataset.by !== by ? 'none' : reversed === (by === 'name') ? 'descending' : 'ascending';
        byId('functions').tBodies[0].replaceChildren(...rows.slice(0, this.limit)
            .map((row) => make('tr', ...this.headings.map((heading) => this.cell(row, heading.dataset.by)))));
        byId('more').hidden = rows.length <= this.limit;
        byId('more').textContent = `Show more of ${spellCount(rows.length)}`;
    }
}
