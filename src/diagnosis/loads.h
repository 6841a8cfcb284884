/* How many threads of each run were at work or held up, on average. */
#pragma once

#include "profile/profile.h"

struct load {
    double running, on_locks, on_disk;
};

/* Returns one for each run of a profile with a timeline. The caller frees the array. */
struct load *loads_measure(const struct profile *profile);
