#include "top/recent.h"

#include "profile/derive.h"

void recent_add(struct recent *recent, struct profile *run)
{
    struct profile **oldest = &recent->runs[recent->added++ % RECENT_RUNS];
    profile_destroy(*oldest);
    *oldest = run;
}

/* What a thread that waits in one place for that many rounds adds to a count's persistence. */
static uint64_t persistence_of(uint64_t rounds)
{
    return rounds * rounds - rounds;
}

/*
 * Each run knows only of the stays within it. As these runs follow one another, a thread that
 * waited in one place all through each of them has made one long stay.
 */
static void join_stays(struct profile *sum)
{
    uint64_t apart = 0;
    VEC_FOR (run, sum->runs)
        apart += persistence_of((uint64_t)run->rounds);
    struct count missing = {.persistence = persistence_of(sum->rounds) - apart};
    for (uint32_t id = 0; id < sum->tallies.count; id++) {
        const struct context *context = &profile_tally(sum, id)->context;
        const struct count *count = profile_full_count(sum, id);
        if (context->tid && context->state != STATE_RUNNING && count->samples == sum->rounds &&
            count->persistence == apart)
            profile_add_count(sum, id, &missing, 1);
    }
}

struct profile *recent_sum(const struct recent *recent)
{
    struct profile *sum = profile_create(false);
    for (size_t i = 0; i < RECENT_RUNS; i++) {
        const struct profile *run = recent->runs[(recent->added + i) % RECENT_RUNS];
        if (run)
            profile_absorb(sum, run, &(struct derivation){0});
    }
    join_stays(sum);
    return sum;
}

void recent_deinit(struct recent *recent)
{
    for (size_t i = 0; i < RECENT_RUNS; i++)
        profile_destroy(recent->runs[i]);
}
