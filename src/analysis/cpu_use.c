#include "analysis/cpu_use.h"

#include <stdlib.h>

/* What is hot keeps nearly a whole thread busy, and has most of all running samples. */
#define HOT_THREADS 0.7
#define HOT_SHARE 0.6
/* Every sample is under main(), so a hot function must be about this close to the innermost. */
#define HOT_DEPTH 3.0
/* A fifth of the periods is enough to be felt: each holds all threads for up to 100 ms. */
#define THROTTLED_SHARE 0.2

/* The scheduler's own figures are exact, while a sample often cannot tell. */
static double share_queued(const struct profile *profile, const struct trouble *running)
{
    double queued = 0, all = 0;
    for (uint32_t id = 0; id < profile->usages.count; id++) {
        const struct usage *usage = intern_value(&profile->usages, id);
        queued += (double)usage->queued;
        all += (double)usage->queued + (double)usage->on_cpu;
    }
    if (all > 0)
        return queued / all;
    VEC_FOR (tally, running->tallies)
        if (profile_tally(profile, *tally)->context.activity == ACTIVITY_QUEUED)
            queued += (double)profile_count(profile, *tally);
    return queued / (double)running->own.samples;
}

static void note_quota(const struct profile *profile, struct cpu_use *use)
{
    VEC_FOR (run, profile->runs)
        if (run->cpu_quota &&
            (double)run->throttled / 1000 >= MAX(use->throttled_share, THROTTLED_SHARE)) {
            use->quota = (double)run->cpu_quota / 1000;
            use->throttled_share = (double)run->throttled / 1000;
        }
}

static void find_hot_statement(const struct profile *profile, const struct trouble *running,
                               double least, struct cpu_use *use)
{
    AUTO_FREE uint64_t *samples = xcalloc(profile->strings.count, sizeof(*samples));
    VEC_FOR (tally, running->tallies) {
        uint32_t statement =
            profile_session(profile, profile_tally(profile, *tally)->context.session)->statement;
        samples[statement] += profile_count(profile, *tally);
        if (statement && (double)samples[statement] >= least) {
            use->hot_statement = statement;
            use->hot_share = (double)samples[statement] / (double)running->own.samples;
        }
    }
}

struct heat {
    uint64_t samples;
    uint64_t depths; /* the sum of its distances from the innermost frame */
    uint32_t last_tally, node;
    uint64_t node_samples;
};

/* Of the functions with enough samples, the one that is furthest in. */
static void find_hot_function(const struct profile *profile, const struct trouble *running,
                              double least, struct cpu_use *use)
{
    AUTO_FREE struct heat *heats = xcalloc(profile->frames.count, sizeof(*heats));
    VEC_FOR (tally, running->tallies) {
        uint64_t samples = profile_count(profile, *tally), depth = 0;
        for (uint32_t node = profile_tally(profile, *tally)->node; node != NO_NODE;
             node = profile_node(profile, node)->parent, depth++) {
            struct heat *heat = &heats[profile_node(profile, node)->frame];
            if (heat->last_tally == *tally + 1)
                continue;
            heat->last_tally = *tally + 1;
            heat->samples += samples;
            heat->depths += samples * depth;
            if (samples > heat->node_samples) {
                heat->node = node;
                heat->node_samples = samples;
            }
        }
    }
    double best = HOT_DEPTH;
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        const struct heat *heat = &heats[frame];
        double depth = (double)heat->depths / (double)MAX(heat->samples, 1);
        if ((double)heat->samples >= least && depth < best &&
            *profile_frame_name(profile, frame) != '[') {
            best = depth;
            use->hot_node = heat->node;
            use->hot_share = (double)heat->samples / (double)running->own.samples;
        }
    }
}

struct cpu_use cpu_use_examine(const struct troubles *troubles, const struct trouble *running)
{
    const struct profile *profile = troubles->profile;
    struct extent extent = troubles_measure(troubles, &running->own);
    struct cpu_use use = {.queued_share = share_queued(profile, running), .hot_node = NO_NODE};
    double queued = use.queued_share * extent.threads;
    use.is_starved =
        (queued >= 1 && use.queued_share >= 0.4) || (queued >= 0.5 && use.queued_share >= 0.6);
    if (queued >= 0.1)
        note_quota(profile, &use);
    /* In a single round, whatever runs has all the samples. */
    bool has_enough = profile->rounds > 1 || running->own.samples > 1;
    double least =
        MAX(HOT_SHARE * (double)running->own.samples, HOT_THREADS * (double)extent.rounds);
    if (has_enough) {
        find_hot_function(profile, running, least, &use);
        find_hot_statement(profile, running, least, &use);
    }
    return use;
}
