/* Leads to the ticks of a timeline in the order of time, and to the moments of each tick. */
#pragma once

#include "profile/profile.h"

struct tick_index {
    const struct profile *profile;
    uint32_t *by_time;    /* places of ticks; those that do not know their time come last */
    uint32_t *moments;    /* places of moments, tick by tick */
    size_t *first_moment; /* for each tick, and one more: its start in `moments` */
};

void tick_index_init(struct tick_index *index, const struct profile *profile);
void tick_index_deinit(struct tick_index *index);

static inline size_t tick_moment_count(const struct tick_index *index, size_t tick)
{
    return index->first_moment[tick + 1] - index->first_moment[tick];
}

static inline const struct moment *tick_moment(const struct tick_index *index, size_t tick,
                                               size_t place)
{
    return &index->profile->timeline.items[index->moments[index->first_moment[tick] + place]];
}

/* Until when a tick's samples stand, in microseconds since 1970. A round stands for one interval.
 */
int64_t tick_end(const struct profile *profile, const struct tick *tick);
