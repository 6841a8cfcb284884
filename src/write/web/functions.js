// The table of functions.
/* global data, byId, make, makeButton, spellCount, spellShare, shareCell, frameName, frameOf, isOutermost, view, go */
/* exported FunctionTable */

const FIRST_ROWS = 25, MORE_ROWS = 200;

class FunctionTable {
    /** @param {(frame: number) => void} onChoose */
    constructor(hasStates, onChoose) {
        Object.assign(this, { onChoose, limit: FIRST_ROWS });
        if (!hasStates) document.querySelector('#functions [data-by="running"]').remove();
        this.headings = [...document.querySelectorAll('#functions th')];
        for (const heading of this.headings)
            heading.addEventListener('click', () => go({ sort: (view.sort ?? 'self') === heading.dataset.by ? `-${heading.dataset.by}` : heading.dataset.by }));
        byId('more').addEventListener('click', () => {
            this.limit += MORE_ROWS;
            this.draw();
        });
    }

    show(counts) {
        Object.assign(this, { samples: counts.samples, least: counts.least });
        this.rows = data.frames.map((_, frame) => ({ frame, name: frameName(frame), self: 0, total: 0, running: 0 }));
        frameOf.forEach((frame, node) => {
            const row = this.rows[frame];
            row.self += counts.self[node];
            if (!isOutermost[node]) return;
            row.total += counts.total[node];
            row.running += counts.running[node];
        });
    }

    cell(row, column) {
        if (column === 'name') return make('td', makeButton(row.name));
        return shareCell(row[column] / this.samples, spellCount(row[column]), make('small', spellShare(row[column], this.samples)));
    }

    /** A click anywhere in it counts. Its button lets the keyboard get there. */
    makeRow(row) {
        const element = make('tr', ...this.headings.map((heading) => this.cell(row, heading.dataset.by)));
        element.addEventListener('click', () => this.onChoose(row.frame));
        return element;
    }

    draw() {
        const { marked } = this, sort = view.sort ?? 'self', reversed = sort.startsWith('-'), by = sort.slice(Number(reversed));
        const byName = (a, b) => a.name < b.name ? -1 : 1;
        const order = by === 'name' ? byName : (a, b) => b[by] - a[by] || b.total - a.total || byName(a, b);
        const present = this.rows.filter((row) => row.total && (!marked || marked[row.frame]));
        // What is searched for is listed however small it is.
        const rows = present.filter((row) => marked || row.total >= this.least).sort(order);
        const small = present.length - rows.length;
        byId('unlisted').textContent = small ? `--min hides ${spellCount(small, 'smaller function')}; a search finds them.`
            : rows.length ? '' : marked ? 'No function matches.' : 'No samples are selected.';
        if (reversed) rows.reverse();
        this.listed = rows.map((row) => row.frame);
        for (const heading of this.headings)
            heading.ariaSort = heading.dataset.by !== by ? 'none' : reversed === (by === 'name') ? 'descending' : 'ascending';
        byId('functions').tBodies[0].replaceChildren(...rows.slice(0, this.limit).map((row) => this.makeRow(row)));
        byId('more').hidden = rows.length <= this.limit;
        byId('more').textContent = `Show more of ${spellCount(rows.length)}`;
    }
}
