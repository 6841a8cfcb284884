/* The functions whose name and file hold some words, and the runs that they appear in. */
#pragma once

#include "profile/profile.h"

struct match {
    uint32_t name, file; /* strings */
    uint64_t samples;    /* inclusive */
    VEC(uint32_t) runs;  /* places in the profile's list, in order */
    uint64_t run_count;
    int64_t last_seen;  /* the start of the last run */
    size_t last_moment; /* plus one */
};
typedef VEC(struct match) match_list;

/* The largest comes first. The profile needs a timeline. Case does not count. */
void matches_init(match_list *matches, const struct profile *profile, const char *const *words,
                  size_t count);
/* Returns, for each frame, the place of its match or INTERN_NONE. The caller frees the array. */
uint32_t *matches_by_frame(const match_list *matches, const struct profile *profile);
void matches_deinit(match_list *matches);
