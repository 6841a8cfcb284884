#include "profile/join.h"

#include "util/clock.h"

/* What a thread that waits in one place for that many rounds adds to a count's persistence. */
static uint64_t persistence_of(uint64_t rounds)
{
    return rounds * rounds - rounds;
}

void profile_join_stays(struct profile *profile)
{
    uint64_t apart = 0;
    VEC_FOR (run, profile->runs)
        apart += persistence_of((uint64_t)run->rounds);
    struct count missing = {.persistence = persistence_of(profile->rounds) - apart};
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        const struct count *count = profile_full_count(profile, id);
        if (context->tid && context->state != STATE_RUNNING && count->samples == profile->rounds &&
            count->persistence == apart)
            profile_add_count(profile, id, &missing, 1);
    }
}

static int64_t count_threads(const struct profile *profile)
{
    CLEANUP(intern_deinit) struct intern threads = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        intern_add(&threads, &profile_tally(profile, id)->context.tid, sizeof(int32_t));
    return threads.count;
}

static void add_run(struct run *sum, const struct run *run)
{
    /* Medians cannot be added, so a run with more pauses a round than the sum gives its own. */
    if (run->pauses * MAX(sum->rounds, 1) > sum->pauses * run->rounds || !sum->pauses)
        sum->median_pause = run->median_pause;
    sum->longest_pause = MAX(sum->longest_pause, run->longest_pause);
    sum->throttled = (sum->throttled * sum->rounds + run->throttled * run->rounds) /
                     MAX(sum->rounds + run->rounds, 1);
    sum->cpu_quota = run->cpu_quota ? run->cpu_quota : sum->cpu_quota;
    sum->elapsed = MAX(sum->elapsed, (run->started - sum->started) * MICROSECOND + run->elapsed);
    sum->has_lines |= run->has_lines;
    sum->has_kernel |= run->has_kernel;
#define ADD(member) sum->member += run->member
    ADD(rounds), ADD(samples), ADD(cpu_time), ADD(pauses), ADD(dropped_ticks);
    ADD(reused), ADD(asleep), ADD(stopped), ADD(truncated);
    for (size_t i = 0; i < CPU_BUCKETS; i++)
        ADD(cpu_use[i]);
    delays_add(sum->delays, run->delays);
}

void profile_join_runs(struct profile *profile)
{
    profile_join_stays(profile);
    struct run *sum = profile->runs.items;
    for (size_t i = 1; i < profile->runs.count; i++)
        add_run(sum, &profile->runs.items[i]);
    profile->runs.count = 1;
    sum->threads = count_threads(profile);
    sum->lacks |= profile->has_timeline ? 0 : FACT_ORDER;
    VEC_FOR (tick, profile->ticks)
        tick->run = 0;
    /* A wait that began before the first run counts samples that this profile does not have. */
    for (uint32_t id = 0; id < profile->wakings.count; id++) {
        struct waking_sum *waits = intern_value(&profile->wakings, id);
        uint64_t rounds =
            profile->has_timeline ? profile_waking(profile, id)->tick : profile->rounds;
        waits->samples = MIN(waits->samples, waits->waits * (rounds + 1));
    }
}
