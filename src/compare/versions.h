/* Puts the versions of each executable in order. */
#pragma once

#include "profile/run.h"

/* Strings of the profile that the runs belong to. */
struct version {
    uint32_t executable, name;
};

struct version_step {
    struct version version, before;
    bool has_before, is_newest; /* among those of its executable */
};
typedef VEC(struct version_step) version_steps;

static inline struct version version_of(const struct run *run)
{
    return (struct version){run->executable, run_version(run)};
}

/* Versions are in the order of their first runs, but one that came back after later ones follows
 * those. The caller frees the list. */
version_steps versions_in_order(const run_list *runs);
