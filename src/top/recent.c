#include "top/recent.h"

#include "profile/derive.h"
#include "profile/join.h"

void recent_add(struct recent *recent, struct profile *run)
{
    struct profile **oldest = &recent->runs[recent->added++ % RECENT_RUNS];
    profile_destroy(*oldest);
    *oldest = run;
}

struct profile *recent_sum(const struct recent *recent)
{
    struct profile *sum = profile_create(false);
    for (size_t i = 0; i < RECENT_RUNS; i++) {
        const struct profile *run = recent->runs[(recent->added + i) % RECENT_RUNS];
        if (run)
            profile_absorb(sum, run, &(struct derivation){0});
    }
    profile_join_stays(sum);
    return sum;
}

void recent_deinit(struct recent *recent)
{
    for (size_t i = 0; i < RECENT_RUNS; i++)
        profile_destroy(recent->runs[i]);
}
