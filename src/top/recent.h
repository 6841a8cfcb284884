/* The last few runs of a sampling that goes on and on. */
#pragma once

#include "profile/profile.h"

enum { RECENT_RUNS = 5 };

/* All zeros has no runs. */
struct recent {
    struct profile *runs[RECENT_RUNS]; /* a ring */
    uint64_t added;
};

/* Takes over the run, which is NULL if it had no samples, and drops the oldest. */
void recent_add(struct recent *recent, struct profile *run);
/* Returns a new profile of them all. */
struct profile *recent_sum(const struct recent *recent);
void recent_deinit(struct recent *recent);
