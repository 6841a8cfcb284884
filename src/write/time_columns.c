#include "write/time_columns.h"

#include "util/clock.h"

#include <stdlib.h>

/* Two days of a run a minute. */
enum { MOST_COLUMNS = 2880 };
/* So many runs can each begin a column of their own. */
enum { FEW_RUNS = 500 };

struct cell {
    uint64_t key; /* the tally, then the column */
    uint64_t samples;
};

struct dated_tick {
    uint64_t start; /* of its run */
    uint32_t tick;
};

static int compare_dated(const void *left, const void *right)
{
    const struct dated_tick *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->tick, b->tick);
}

/* Makes the columns, and returns the column of each tick. */
static uint32_t *place_ticks(struct columns *columns, const struct profile *profile)
{
    const struct tick *ticks = profile->ticks.items;
    const struct run *runs = profile->runs.items;
    AUTO_FREE VEC(struct dated_tick) order = {0};
    uint64_t start = 0;
    for (uint32_t i = 0; i < profile->ticks.count; i++) {
        if (!i || ticks[i].run != ticks[i - 1].run)
            start = ticks[i].time > 0 ? (uint64_t)ticks[i].time : UINT64_MAX;
        VEC_PUSH(order, (struct dated_tick){start, i});
    }
    VEC_SORT(order, compare_dated);

    uint32_t *places = xcalloc(profile->ticks.count, sizeof(*places));
    size_t stride = (profile->ticks.count + MOST_COLUMNS - 1) / MOST_COLUMNS, room = 0;
    const struct tick *last = ticks;
    VEC_FOR (dated, order) {
        const struct tick *tick = &ticks[dated->tick];
        bool stands_apart = profile->runs.count <= FEW_RUNS || !tick->time != !last->time ||
                            runs[tick->run].lacks != runs[last->run].lacks;
        if (!room || (tick->run != last->run && stands_apart)) {
            VEC_PUSH(columns->columns, (struct column){.from = tick->time, .run = tick->run});
            room = stride;
        }
        places[dated->tick] = (uint32_t)columns->columns.count - 1;
        room--;
        last = tick;
    }
    return places;
}

static void add_ticks(struct columns *columns, const struct profile *profile,
                      const uint32_t *places)
{
    AUTO_FREE bool *measured = xcalloc(profile->ticks.count, sizeof(*measured));
    VEC_FOR (moment, profile->timeline)
        if (moment->cpu != CPU_UNKNOWN && moment->tick < profile->ticks.count) {
            columns->columns.items[places[moment->tick]].cpu_use[cpu_bucket(moment->cpu)] +=
                moment->count;
            measured[moment->tick] = true;
        }
    for (size_t i = 0; i < profile->ticks.count; i++) {
        const struct tick *tick = &profile->ticks.items[i];
        const struct run *run = &profile->runs.items[tick->run];
        struct column *column = &columns->columns.items[places[i]];
        bool is_whole_run = tick->rounds > 1;
        column->to =
            MAX(column->to, run->sum.runs
                                ? run->sum.ended
                                : tick->time + (is_whole_run ? run->elapsed / MICROSECOND : 0));
        column->rounds += tick->rounds;
        uint64_t threads = 0;
        for (size_t k = 0; is_whole_run && k < CPU_BUCKETS; k++) {
            column->cpu_use[k] += run->cpu_use[k];
            threads += run->cpu_use[k];
        }
        column->intervals += threads ? tick->rounds - (double)run_count_of(run) : measured[i];
    }
}

void columns_init(struct columns *columns, const struct profile *profile)
{
    *columns = (struct columns){0};
    AUTO_FREE uint32_t *places = place_ticks(columns, profile);
    add_ticks(columns, profile, places);

    AUTO_FREE VEC(struct cell) cells = {0};
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < profile->ticks.count)
            VEC_PUSH(cells, (struct cell){(uint64_t)moment->tally << 32 | places[moment->tick],
                                          moment->count});
    VEC_SORT(cells, compare_first_member);
    for (size_t i = 0; i < cells.count;) {
        struct cell sum = cells.items[i++];
        while (i < cells.count && cells.items[i].key == sum.key)
            sum.samples += cells.items[i++].samples;
        struct column_spell spell = {(uint32_t)(sum.key >> 32), (uint32_t)sum.key, 1, sum.samples};
        struct column_spell *last =
            columns->spells.count ? &columns->spells.items[columns->spells.count - 1] : NULL;
        if (last && last->tally == spell.tally && last->first + last->length == spell.first &&
            last->samples == spell.samples)
            last->length++;
        else
            VEC_PUSH(columns->spells, spell);
    }
}

void columns_deinit(struct columns *columns)
{
    free(columns->columns.items);
    free(columns->spells.items);
}
