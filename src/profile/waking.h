/* How the sampled waits were ended, and after how long. */
#pragma once

#include "profile/node_table.h"
#include "profile/waker.h"

enum { WAKER_KINDS = WAKER_OUTSIDER + 1 };

/* Only WAKER_THREAD has more than a kind, and it too has none where there were too many to keep. */
struct waker {
    uint32_t kind; /* or 0 for nobody */
    int32_t tid;
    uint32_t name, session, node; /* at the instant of the waking */
};
#define WAKER_OF_KIND(of) ((struct waker){.kind = (of), .node = NO_NODE})

/* One way in which the waits of one tally were ended. */
struct waking {
    uint32_t tally;   /* of the wait's last sample */
    uint32_t resumed; /* after this timeout, the thread went on waiting */
    struct waker waker;
    struct waker start; /* if the waker had been waiting too: the thread that began the chain */
    uint32_t tick;      /* with a timeline, the first after the wait; otherwise 0 */
};

/* Times are in nanoseconds. */
struct waking_sum {
    uint64_t waits;
    uint64_t samples;      /* taken during those; none count for a waking that was resumed */
    uint64_t longer_waits; /* began before pmp could see, and so took longer than is counted */
    uint64_t total, longest;
};

void waking_sum_add(struct waking_sum *sum, const struct waking_sum *more);
/* The same, without what tells one waking thread from another. */
struct waking waking_made_anonymous(const struct waking *waking);

/* The first cause of a waking: the start of its chain, or else the waker. */
static inline const struct waker *waking_origin(const struct waking *waking)
{
    return waking->start.kind ? &waking->start : &waking->waker;
}
