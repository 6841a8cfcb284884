/* Finds when the load of one version rose, and stayed so. */
#pragma once

#include "profile/tick_index.h"

struct shift {
    bool is_possible; /* there are enough runs to look for one */
    bool is_found;
    bool knows_days; /* the history is long enough to tell a daily cycle */
    size_t
        first; /* the first tick after it, in the order of time; if none is found, the middle one */
    /* For each tick, whether it is to be compared: it is at a time of day that both sides have. The
     * caller frees it. */
    bool *is_compared;
    double least_rise; /* of the load, in threads, that would have been found in the middle */
};

/* The profile needs activities, and a tick for each run. A rise must be over `percent`. */
struct shift shift_find(const struct tick_index *index, double percent);
