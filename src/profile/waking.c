#include "profile/waking.h"

#include "util/alloc.h"

/* The numbers can come from a store, and a sum must still fit a signed one. */
static void add_within_bounds(uint64_t *sum, uint64_t more)
{
    *sum += MIN(more, INT64_MAX - *sum);
}

void waking_sum_add(struct waking_sum *sum, const struct waking_sum *more)
{
    add_within_bounds(&sum->waits, more->waits);
    add_within_bounds(&sum->samples, more->samples);
    add_within_bounds(&sum->longer_waits, more->longer_waits);
    add_within_bounds(&sum->total, more->total);
    sum->longest = MAX(sum->longest, more->longest);
}

struct waking waking_made_anonymous(const struct waking *waking)
{
    return (struct waking){waking->tally, waking->resumed, WAKER_OF_KIND(waking->waker.kind),
                           WAKER_OF_KIND(0), waking->tick};
}
