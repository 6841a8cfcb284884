#include "write/time_columns.h"

#include "util/clock.h"

#include <stdlib.h>

/* Two days of a run a minute. */
enum { MOST_COLUMNS = 2880 };

struct cell {
    uint64_t key; /* the tally, then the column */
    uint64_t samples;
};

static void add_ticks(struct columns *columns, const struct profile *profile, size_t stride)
{
    AUTO_FREE bool *measured = xcalloc(profile->ticks.count, sizeof(*measured));
    for (size_t i = 0; i < profile->ticks.count; i += stride)
        VEC_PUSH(columns->columns, (struct column){.from = profile->ticks.items[i].time});
    VEC_FOR (moment, profile->timeline)
        if (moment->cpu != CPU_UNKNOWN && moment->tick / stride < columns->columns.count) {
            columns->columns.items[moment->tick / stride].cpu_use[cpu_bucket(moment->cpu)] +=
                moment->count;
            measured[moment->tick] = true;
        }
    for (size_t i = 0; i < profile->ticks.count; i++) {
        const struct tick *tick = &profile->ticks.items[i];
        const struct run *run = &profile->runs.items[tick->run];
        struct column *column = &columns->columns.items[i / stride];
        bool is_whole_run = tick->rounds > 1;
        column->to = MAX(column->to, tick->time + (is_whole_run ? run->elapsed / MICROSECOND : 0));
        column->rounds += tick->rounds;
        uint64_t threads = 0;
        for (size_t k = 0; is_whole_run && k < CPU_BUCKETS; k++) {
            column->cpu_use[k] += run->cpu_use[k];
            threads += run->cpu_use[k];
        }
        column->intervals += threads ? tick->rounds - 1 : measured[i];
    }
}

void columns_init(struct columns *columns, const struct profile *profile)
{
    *columns = (struct columns){0};
    size_t stride = MAX((profile->ticks.count + MOST_COLUMNS - 1) / MOST_COLUMNS, 1);
    add_ticks(columns, profile, stride);

    AUTO_FREE VEC(struct cell) cells = {0};
    VEC_FOR (moment, profile->timeline)
        VEC_PUSH(cells, (struct cell){(uint64_t)moment->tally << 32 | moment->tick / stride,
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
