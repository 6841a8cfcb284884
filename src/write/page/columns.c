#include "write/page/columns.h"

#include "util/clock.h"

#include <stdlib.h>

/* Of each sort, besides those that the edges of stalls force: a day of a run a minute. */
enum { MOST_COLUMNS = 1440 };

/* Each sort of column has a width of its own: in microseconds, or where undated, in ticks. */
enum sort { SORT_CALM, SORT_STALL, SORT_UNDATED, SORTS };

enum tick_marks { IN_STALL = 1, AT_EDGE = 2 };

static const struct tick *tick_at(const struct tick_index *index, size_t place)
{
    return &index->profile->ticks.items[index->by_time[place]];
}

bool columns_keep_apart(const struct profile *profile, const struct tick *a, const struct tick *b)
{
    const struct run *runs = profile->runs.items;
    return (a->time > 0) != (b->time > 0) ||
           ((runs[a->run].lacks ^ runs[b->run].lacks) & COLUMN_FACTS);
}

/* Returns the marks of each tick, in the order of time. */
static uint8_t *mark_stalls(const struct tick_index *index)
{
    uint8_t *marks = xcalloc(index->profile->ticks.count + 1, sizeof(*marks));
    VEC_FOR (incident, index->profile->incidents) {
        struct span span = span_of_incident(index, incident);
        for (size_t i = span.first; i < span.end; i++)
            marks[i] |= IN_STALL;
        marks[span.first] |= AT_EDGE;
        marks[span.end] |= AT_EDGE;
    }
    return marks;
}

/* Runs of several programs or hosts overlap. Those that begin at about the same time share a
 * column. */
static bool fits(const struct column *column, const struct tick *tick, size_t place, int64_t width)
{
    return tick->time > 0 ? tick->time - column->from <
                                MAX(width, tick->rounds > 1 ? (column->to - column->from) / 2 : 1)
                          : (int64_t)(place - column->first) < width;
}

/* `counts` gets the number of columns of each sort that a greater width could save. */
static void cut(const struct tick_index *index, const uint8_t *marks, const int64_t widths[SORTS],
                column_list *columns, size_t counts[SORTS])
{
    const struct profile *profile = index->profile;
    struct column *last = NULL;
    columns->count = 0;
    for (size_t i = 0; i < profile->ticks.count; i++) {
        const struct tick *tick = tick_at(index, i);
        enum sort sort = tick->time <= 0       ? SORT_UNDATED
                         : marks[i] & IN_STALL ? SORT_STALL
                                               : SORT_CALM;
        bool is_forced = !last || (marks[i] & AT_EDGE) ||
                         columns_keep_apart(profile, tick, tick_at(index, i - 1));
        if (is_forced || !fits(last, tick, i, widths[sort])) {
            if (last && tick->time > 0)
                last->to = MIN(last->to, tick->time);
            counts[sort] += !is_forced;
            VEC_PUSH(*columns, (struct column){.from = MAX(tick->time, 0),
                                               .first = i,
                                               .run = tick->run,
                                               .is_in_stall = sort == SORT_STALL});
            last = &columns->items[columns->count - 1];
        }
        last->to = MAX(last->to, tick_end(profile, tick));
        last->end = i + 1;
        last->rounds += tick->rounds;
    }
}

static void add_cpu_use(struct column *column, const struct tick_index *index, size_t place)
{
    const struct tick *tick = tick_at(index, place);
    const struct run *run = &index->profile->runs.items[tick->run];
    bool is_measured = false;
    for (size_t i = 0; i < tick_moment_count(index, index->by_time[place]); i++) {
        const struct moment *moment = tick_moment(index, index->by_time[place], i);
        if (moment->cpu != CPU_UNKNOWN) {
            column->cpu_use[cpu_bucket(moment->cpu)] += moment->count;
            is_measured = true;
        }
    }
    uint64_t threads = 0;
    for (size_t k = 0; tick->rounds > 1 && k < CPU_BUCKETS; k++) {
        column->cpu_use[k] += run->cpu_use[k];
        threads += run->cpu_use[k];
    }
    column->intervals += threads ? tick->rounds - (double)run_count_of(run) : is_measured;
}

column_list columns_make(const struct tick_index *index)
{
    AUTO_FREE uint8_t *marks = mark_stalls(index);
    column_list columns = {0};
    int64_t widths[SORTS] = {1, 1, 1};
    for (bool has_widened = true; has_widened;) {
        size_t counts[SORTS] = {0};
        cut(index, marks, widths, &columns, counts);
        has_widened = false;
        for (enum sort sort = 0; sort < SORTS; sort++)
            if (counts[sort] > MOST_COLUMNS && widths[sort] < INT64_MAX / 2) {
                widths[sort] += (widths[sort] + 1) / 2;
                has_widened = true;
            }
    }
    VEC_FOR (column, columns)
        for (size_t place = column->first; place < column->end; place++)
            add_cpu_use(column, index, place);
    return columns;
}
