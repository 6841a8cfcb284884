#include "profile/tick_index.h"

#include "util/clock.h"

#include <stdlib.h>

/* A round stands until the next, unless that comes more than so many intervals later. */
enum { LONGEST_INTERVALS = 4 };

static int compare_times(const void *left, const void *right, void *ticks)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    /* A time of 0 wraps round to the greatest. */
    uint64_t time_a = (uint64_t)((const struct tick *)ticks)[a].time - 1,
             time_b = (uint64_t)((const struct tick *)ticks)[b].time - 1;
    return time_a != time_b ? COMPARE(time_a, time_b) : COMPARE(a, b);
}

void tick_index_init(struct tick_index *index, const struct profile *profile)
{
    size_t ticks = profile->ticks.count;
    *index = (struct tick_index){.profile = profile,
                                 .by_time = xcalloc(ticks, sizeof(uint32_t)),
                                 .moments = xcalloc(profile->timeline.count, sizeof(uint32_t)),
                                 .first_moment = xcalloc(ticks + 2, sizeof(size_t))};
    for (uint32_t tick = 0; tick < ticks; tick++)
        index->by_time[tick] = tick;
    qsort_r(index->by_time, ticks, sizeof(uint32_t), compare_times, profile->ticks.items);

    /* A counting sort. Placing the moments moves each tick's start down into its own place. */
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < ticks)
            index->first_moment[moment->tick + 2]++;
    for (size_t tick = 1; tick <= ticks; tick++)
        index->first_moment[tick + 1] += index->first_moment[tick];
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < ticks)
            index->moments[index->first_moment[moment->tick + 1]++] =
                (uint32_t)(moment - profile->timeline.items);
}

void tick_index_deinit(struct tick_index *index)
{
    free(index->by_time);
    free(index->moments);
    free(index->first_moment);
}

int64_t tick_end(const struct profile *profile, const struct tick *tick)
{
    const struct run *run = &profile->runs.items[tick->run];
    if (tick->time <= 0)
        return 0;
    if (tick->rounds != 1 || run->sum.runs)
        return MAX(run_end(run), tick->time);
    int64_t interval = run->elapsed / MICROSECOND / MAX(run->rounds, 1);
    bool has_next = tick + 1 < profile->ticks.items + profile->ticks.count &&
                    tick[1].run == tick->run && tick[1].time >= tick->time &&
                    tick[1].time - tick->time <= LONGEST_INTERVALS * interval;
    return has_next ? tick[1].time : tick->time + interval;
}
