/* How long the threads of a target were kept from running. */
#pragma once

#include <stdint.h>

/* A bucket is a power of two, and one of PAUSE_STEPS steps up to the next. */
enum { PAUSE_STEPS = 32, PAUSE_BUCKETS = 64 * PAUSE_STEPS };

/* All zeros is none. Times are in nanoseconds. */
struct pauses {
    uint64_t count;
    uint64_t long_count; /* of those over a millisecond */
    int64_t longest;
    uint64_t buckets[PAUSE_BUCKETS];
};

void pauses_add(struct pauses *pauses, int64_t pause);
/* To within about 3%. */
int64_t pauses_median(const struct pauses *pauses);
