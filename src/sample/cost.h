/* What a run did, and what that cost the target. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum sample_source {
    SOURCE_REUSED,
    SOURCE_ASLEEP,
    SOURCE_STOPPED,
    SOURCE_UNREAD, /* counted under a label such as [running] */
};

enum { PAUSE_STEPS = 32, PAUSE_BUCKETS = 64 * PAUSE_STEPS };

struct cost {
    uint64_t rounds, samples, threads, processes;
    uint64_t by_source[SOURCE_UNREAD + 1];
    uint64_t truncated, dropped_ticks;
    bool unnamed_jit;
    int64_t elapsed, cpu_time; /* the latter is pmp's own, while it sampled */

    uint64_t pauses, long_pauses; /* long: over a millisecond */
    int64_t longest_pause;
    uint64_t pause_buckets[PAUSE_BUCKETS];
};

void cost_add_pause(struct cost *cost, int64_t pause);
/* To within about 3%. */
int64_t cost_median_pause(const struct cost *cost);
