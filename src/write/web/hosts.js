// The heat map of many hosts: time, by the number of active threads. A cell leads to its hosts.
/* global data, byId, make, cssColour, spellCount, spellMoment, addKey, prepareCanvas, pointIn, showTip, mixColours */
/* exported HostMap */

const HOST_ROW = 17, HOST_AXIS = 22, TOP_HOST_ROW = 11;
/** @typedef {{column: number, row: number, count: number, busiest: [string, number, number][]}} HostCell */

const spellHostRow = (row) => row === 0 ? 'under 1' : row === TOP_HOST_ROW ? `${2 ** (row - 1)} or more` : `${2 ** (row - 1)} to ${2 ** row}`;
const forShell = (word) => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

class HostMap {
    constructor() {
        this.map = data.hosts;
        /** @type {HostCell | undefined} */
        this.chosen = undefined;
        if (!this.map) return;
        this.canvas = byId('hosts');
        this.rows = Math.max(3, ...this.map.cells.map(({ row }) => row + 1));
        byId('hosts-part').hidden = false;
        this.canvas.addEventListener('pointermove', (event) => showTip(event, this.describe(this.cellAt(event))));
        this.canvas.addEventListener('pointerleave', (event) => showTip(event, ''));
        this.canvas.addEventListener('click', (event) => this.choose(this.cellAt(event)));
        this.canvas.addEventListener('keydown', (event) => this.move(event));
    }

    timeOf(column) {
        return this.map.from + (this.map.to - this.map.from) * column / this.map.columns;
    }

    /** @returns {HostCell | undefined} */
    cellAt(event) {
        const { x, y } = pointIn(this.canvas, event);
        const column = Math.floor((x - this.gutter) / this.step), row = this.rows - 1 - Math.floor(y / HOST_ROW);
        return this.map.cells.find((cell) => cell.column === column && cell.row === row);
    }

    describe(cell) {
        if (!cell) return '';
        const [from, to] = [0, 1].map((more) => spellMoment(this.timeOf(cell.column + more)).slice(0, 19));
        return `${cell.count} of ${spellCount(this.map.count, 'host')} had ${spellHostRow(cell.row)} threads active, ${from} to ${to.slice(11)}`;
    }

    /** Up and down stay in the column; left and right go to the highest cell of the next. */
    move(event) {
        const { cells } = this.map, at = this.chosen, way = { ArrowUp: 1, ArrowRight: 1, ArrowDown: -1, ArrowLeft: -1 }[event.key];
        if (!way) return;
        event.preventDefault();
        const sideways = event.key === 'ArrowLeft' || event.key === 'ArrowRight', next = at && cells[cells.indexOf(at) + way];
        const beside = at && (way > 0 ? cells.find(({ column }) => column > at.column) : cells.findLast(({ column }) => column < at.column));
        if (!at) this.choose(cells.reduce((best, cell) => cell.row > best.row ? cell : best));
        else if (sideways && beside) this.choose(cells.findLast(({ column }) => column === beside.column));
        else if (!sideways && next?.column === at.column) this.choose(next);
    }

    choose(cell) {
        this.chosen = cell;
        const more = cell && cell.count > cell.busiest.length ? `; the ${cell.busiest.length} busiest:` : '';
        byId('cell').textContent = this.describe(cell) + more;
        byId('cell-hosts').replaceChildren(...(cell?.busiest ?? []).map(([host, threads, time]) => {
            const [since, until] = [time, time + 1].map((moment) => new Date(moment).toJSON());
            const source = forShell(`${this.map.store}@host=${host},since=${since},until=${until}`);
            return make('tr', make('td', host), make('td', spellCount(threads, 'thread')), make('td', make('code', `pmp why ${source}`)));
        }));
        this.draw();
    }

    draw() {
        if (!this.map) return;
        const height = this.rows * HOST_ROW, context = prepareCanvas(this.canvas, height + HOST_AXIS), { columns, count } = this.map;
        const [few, many, faint, panel, accent] = ['few', 'many', 'faint', 'panel', 'accent'].map(cssColour);
        // A single host is what one looks for, so even that stands out.
        const shade = (hosts) => mixColours(few, many, 0.2 + 0.8 * Math.log(hosts) / Math.log(count));
        this.gutter = Math.min(190, Math.round(this.canvas.clientWidth / 4));
        this.step = (this.canvas.clientWidth - this.gutter) / columns;
        const boxOf = ({ column, row }) => [this.gutter + column * this.step, height - (row + 1) * HOST_ROW, this.step - 1, HOST_ROW - 1];
        byId('hosts-key').replaceChildren();
        for (let hosts = 1; hosts <= count; hosts *= count > 100 ? 10 : 3) addKey(byId('hosts-key'), shade(hosts), spellCount(hosts, 'host'));
        context.textAlign = 'right';
        for (let row = 0; row < this.rows; row++) {
            const [x, y] = boxOf({ column: 0, row });
            context.fillStyle = panel;
            context.fillRect(x, y, this.step * columns, HOST_ROW - 1);
            context.fillStyle = faint;
            context.fillText(`${spellHostRow(row)} active`, x - 8, y + HOST_ROW / 2);
        }
        context.fillText(spellMoment(this.map.to).slice(0, 19), this.canvas.clientWidth, height + HOST_AXIS / 2);
        context.textAlign = 'left';
        context.fillText(spellMoment(this.map.from).slice(0, 19), this.gutter, height + HOST_AXIS / 2);
        for (const cell of this.map.cells) {
            context.fillStyle = shade(cell.count);
            context.fillRect(...boxOf(cell));
        }
        Object.assign(context, { strokeStyle: accent, lineWidth: 2 });
        if (this.chosen) context.strokeRect(...boxOf(this.chosen));
    }
}
