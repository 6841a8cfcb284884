/* Whether the threads that run are held up: by too little CPU, or by too much work in one place. */
#include "diagnosis/steps.h"

#include "activity/judge.h"

#include <math.h>
#include <stdlib.h>

/* Every sample is under main(), so a hot function must be about this close to the innermost. */
#define HOT_DEPTH 3.0
/* An event loop that runs for this share of the time keeps all else waiting, whatever it runs. */
#define SATURATED_LOOP 0.95
/* Starved threads that get less than so many CPUs in all are short of CPU, whatever they run. */
#define LEAST_CPUS_FOR_HOT 0.45

/* The scheduler's own figures are exact, while a sample often cannot tell. */
static double share_queued(const struct profile *profile, const struct finding *running)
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

static void find_hot_statement(const struct profile *profile, const struct finding *running,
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

struct function_samples {
    uint64_t samples;
    uint64_t depths;     /* the sum of its distances from the innermost frame */
    uint32_t last_tally; /* plus one; a recursive function counts once in a stack */
    uint32_t node;       /* the call path to it that has the most samples */
    uint64_t node_samples;
};

/* Of the functions with enough samples, this takes the one that is furthest in; and then the
 * nearest of its callers that has a name. */
static void find_hot_function(const struct profile *profile, const struct finding *running,
                              double least, double deepest, struct cpu_use *use)
{
    AUTO_FREE struct function_samples *functions =
        xcalloc(profile->frames.count, sizeof(*functions));
    VEC_FOR (tally, running->tallies) {
        uint64_t samples = profile_count(profile, *tally), depth = 0;
        for (uint32_t node = profile_tally(profile, *tally)->node; node != NO_NODE;
             node = profile_node(profile, node)->parent, depth++) {
            struct function_samples *function = &functions[profile_node(profile, node)->frame];
            if (function->last_tally == *tally + 1)
                continue;
            function->last_tally = *tally + 1;
            function->samples += samples;
            function->depths += samples * depth;
            if (samples > function->node_samples) {
                function->node = node;
                function->node_samples = samples;
            }
        }
    }
    double best = deepest;
    for (uint32_t frame = 0; frame < profile->frames.count; frame++) {
        const struct function_samples *function = &functions[frame];
        double depth = (double)function->depths / (double)MAX(function->samples, 1);
        if ((double)function->samples >= least && depth < best &&
            *profile_frame_name(profile, frame) != '[') {
            best = depth;
            use->hot_node = function->node;
            use->hot_share = (double)function->samples / (double)running->own.samples;
        }
    }
    for (uint32_t node = use->hot_node; node != NO_NODE;
         node = profile_node(profile, node)->parent) {
        const char *name = profile_frame_name(profile, profile_node(profile, node)->frame);
        if (!strstr(name, "+0x") && *name != '[' &&
            (double)functions[profile_node(profile, node)->frame].samples >= least) {
            use->hot_node =
                node == use->hot_node || !activity_name_tells_nothing(name) ? node : use->hot_node;
            return;
        }
    }
}

bool cpu_use_examine(const struct diagnosis *diagnosis, struct finding *running)
{
    const struct profile *profile = diagnosis->profile;
    struct cpu_use *use = &running->cpu;
    double threads = running->extent.threads;
    *use = (struct cpu_use){.queued_share = share_queued(profile, running), .hot_node = NO_NODE};
    use->is_starved = stall_is_starved(threads, use->queued_share);
    VEC_FOR (run, profile->runs) {
        double share = (double)run->throttled / 1000;
        if (run->cpu_quota && share >= use->throttled_share &&
            stall_is_throttled(threads, use->queued_share, share)) {
            use->quota = (double)run->cpu_quota / 1000;
            use->throttled_share = share;
        }
    }
    /* A single sample is all in one place, whatever it runs. */
    if (profile->rounds > 1 || running->own.samples > 1) {
        double least = stall_least_hot(running->own.samples, running->extent.rounds);
        bool is_saturated =
            threads >= SATURATED_LOOP && activity_is_event_loop(diagnosis->programs);
        find_hot_function(profile, running, least,
                          is_saturated || running->is_unusual ? INFINITY : HOT_DEPTH, use);
        find_hot_statement(profile, running, least, use);
    }
    return use->is_starved || use->quota > 0 || use->hot_statement || use->hot_node != NO_NODE;
}

enum cpu_cause cpu_use_cause(const struct finding *running)
{
    const struct cpu_use *use = &running->cpu;
    double cpus = running->extent.threads * (1 - use->queued_share);
    if (use->quota > 0)
        return CPU_THROTTLED;
    if (use->is_starved && (!use->hot_statement || cpus < LEAST_CPUS_FOR_HOT))
        return CPU_STARVED;
    return use->hot_statement         ? CPU_HOT_STATEMENT
           : use->hot_node != NO_NODE ? CPU_HOT_FUNCTION
                                      : CPU_UNUSUAL;
}
