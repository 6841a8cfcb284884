/* Who ended the waits of some tallies, added up. */
#pragma once

#include "profile/profile.h"

enum waker_grouping {
    WAKERS_BY_PLACE,  /* the stacks and statements of the waker and of its chain's start */
    WAKERS_BY_ORIGIN, /* the connection or thread that set the waking off */
};

struct waker_group {
    struct waking waking; /* the one with the most samples */
    uint64_t waking_samples;
    struct waking_sum sum;
    uint32_t wakers, starts; /* how many connections or threads those were */
    uint64_t chained_waits;
};
typedef VEC(struct waker_group) waker_list;

/* The most samples come first. The waits of idle threads are left out, as a store has none. */
waker_list wakers_gather(const struct profile *profile, const uint32_t *tallies, size_t count,
                         enum waker_grouping grouping);
