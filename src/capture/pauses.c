#include "capture/pauses.h"

#include "util/alloc.h"
#include "util/clock.h"

void pauses_add(struct pauses *pauses, int64_t pause)
{
    uint64_t steps = (uint64_t)MAX(pause, PAUSE_STEPS);
    unsigned shift = 0;
    while (steps >> shift >= UINT64_C(2) * PAUSE_STEPS)
        shift++;
    pauses->buckets[(uint64_t)shift * PAUSE_STEPS + (steps >> shift) - PAUSE_STEPS]++;
    pauses->count++;
    pauses->long_count += pause > MILLISECOND;
    pauses->longest = MAX(pauses->longest, pause);
}

int64_t pauses_median(const struct pauses *pauses)
{
    uint64_t seen = 0;
    for (unsigned i = 0; pauses->count && i < PAUSE_BUCKETS; i++) {
        seen += pauses->buckets[i];
        if (2 * seen >= pauses->count)
            return MIN((int64_t)(PAUSE_STEPS + i % PAUSE_STEPS + 1) << i / PAUSE_STEPS,
                       pauses->longest);
    }
    return 0;
}
