#include "diagnosis/loads.h"

#include "activity/judge.h"

#include <stdlib.h>

struct load *loads_measure(const struct profile *profile)
{
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    struct load *loads = xcalloc(profile->runs.count, sizeof(*loads));
    VEC_FOR (moment, profile->timeline) {
        if (moment->tick >= profile->ticks.count)
            continue;
        uint32_t run = profile->ticks.items[moment->tick].run;
        double threads = (double)moment->count / (double)MAX(profile->runs.items[run].rounds, 1);
        enum activity activity = verdicts[moment->tally].activity;
        loads[run].running += activity_is_running(activity) ? threads : 0;
        loads[run].on_locks += activity == ACTIVITY_LOCK ? threads : 0;
        loads[run].on_disk += activity == ACTIVITY_DISK ? threads : 0;
    }
    return loads;
}
