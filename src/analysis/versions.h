/* Pairs each version of each executable with the one before it. */
#pragma once

#include "profile/run.h"

/* Strings of the profile that the runs belong to. */
struct version {
    uint32_t executable, name;
};

struct version_pair {
    struct version before, after;
};
typedef VEC(struct version_pair) version_pairs;

static inline struct version version_of(const struct run *run)
{
    return (struct version){run->executable, run_version(run)};
}

/* Versions are in the order of their first runs. The caller frees the list. */
version_pairs versions_pair_up(const run_list *runs);
