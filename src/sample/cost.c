#include "sample/cost.h"

#include "util/alloc.h"
#include "util/clock.h"

/* A bucket is a power of two and one of PAUSE_STEPS steps up to the next. */
void cost_add_pause(struct cost *cost, int64_t pause)
{
    uint64_t steps = (uint64_t)MAX(pause, PAUSE_STEPS);
    unsigned shift = 0;
    while (steps >> shift >= UINT64_C(2) * PAUSE_STEPS)
        shift++;
    cost->pause_buckets[(uint64_t)shift * PAUSE_STEPS + (steps >> shift) - PAUSE_STEPS]++;
    cost->pauses++;
    cost->long_pauses += pause > MILLISECOND;
    cost->longest_pause = MAX(cost->longest_pause, pause);
}

int64_t cost_median_pause(const struct cost *cost)
{
    uint64_t seen = 0;
    for (unsigned i = 0; cost->pauses && i < PAUSE_BUCKETS; i++) {
        seen += cost->pause_buckets[i];
        if (2 * seen >= cost->pauses)
            return MIN((int64_t)(PAUSE_STEPS + i % PAUSE_STEPS + 1) << i / PAUSE_STEPS,
                       cost->longest_pause);
    }
    return 0;
}
