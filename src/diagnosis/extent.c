/* For how long a finding lasted, and how many threads it had meanwhile. */
#include "diagnosis/steps.h"

#include <stdlib.h>

#define NEARLY_ALL 0.8
/* A finding is under way while it has one in so many of the threads that it has at its peak. */
#define UNDER_WAY_ONE_IN 8
/* With fewer threads at the peak, and stays of fewer rounds, a lull can be chance and not the end.
 */
#define CLEAR_PEAK 4
#define CLEAR_STAY 4
/* In a timeline, fewer rounds on end than this are chance. */
enum { STREAK = 3 };

/* It is kept well below the largest int64_t, so that a share of it converts back safely. */
static double total_time(const struct diagnosis *diagnosis)
{
    return (double)MIN(diagnosis->elapsed, INT64_MAX / 2);
}

struct extent extent_measure(const struct diagnosis *diagnosis, const struct count *count)
{
    const struct profile *profile = diagnosis->profile;
    const uint32_t *rounds = profile->batching.rounds;
    struct extent extent = {.stay =
                                1 + (double)count->persistence / (double)MAX(count->samples, 1)};
    double peak = 0, samples = 0, active = 0;
    for (size_t i = 0; i < BATCHES; i++)
        peak = MAX(peak, rounds[i] ? (double)count->batches[i] / rounds[i] : 0);
    double least = extent.stay >= CLEAR_STAY || peak >= CLEAR_PEAK ? peak / UNDER_WAY_ONE_IN : 0;
    for (size_t i = 0; i < BATCHES; i++)
        if (rounds[i] && (double)count->batches[i] / rounds[i] >= least) {
            extent.rounds += rounds[i];
            samples += count->batches[i];
            active += diagnosis->active.batches[i];
        }
    if (!extent.rounds || (diagnosis->limits & LIMIT_NO_ROUNDS))
        return (struct extent){.rounds = 1,
                               .threads = (double)count->samples,
                               .active = (double)diagnosis->active.samples,
                               .is_whole = true,
                               .stay = 1};
    extent.stay = MIN(extent.stay, (double)extent.rounds);
    extent.time =
        (int64_t)((double)extent.rounds / (double)profile->rounds * total_time(diagnosis));
    extent.threads = samples / (double)extent.rounds;
    extent.active = MAX(active, samples) / (double)extent.rounds;
    extent.is_whole = (double)extent.rounds >= NEARLY_ALL * (double)profile->rounds;
    extent.is_standstill =
        extent.rounds == profile->rounds && extent.stay >= NEARLY_ALL * (double)profile->rounds;
    /* Even a thread that is stuck may wake now and then, to look at its clock. */
    if (extent.is_standstill) {
        extent.threads = (double)(uint64_t)(extent.threads + 0.5);
        extent.active = (double)(uint64_t)(extent.active + 0.5);
    }
    return extent;
}

static uint64_t fewest_in_streak(const uint32_t *threads)
{
    uint32_t fewest = UINT32_MAX;
    for (size_t i = 0; i < STREAK; i++)
        fewest = MIN(fewest, threads[i]);
    return fewest;
}

/* Measures the streaks in which a finding is under way, from the numbers of its own and of all
 * active threads in each round. There may be no such streak. */
static struct extent measure_rounds(const struct diagnosis *diagnosis, const uint32_t *threads,
                                    const uint32_t *active)
{
    const struct profile *profile = diagnosis->profile;
    uint64_t peak = 1;
    for (size_t tick = 0; tick + STREAK <= profile->ticks.count; tick++)
        peak = MAX(peak, fewest_in_streak(threads + tick));
    struct extent extent = {0};
    double time = 0;
    for (size_t tick = 0, end = 0; tick < profile->ticks.count; tick++) {
        if (tick + STREAK <= profile->ticks.count &&
            UNDER_WAY_ONE_IN * fewest_in_streak(threads + tick) >= peak)
            end = tick + STREAK;
        if (tick >= end)
            continue;
        const struct run *run = &profile->runs.items[profile->ticks.items[tick].run];
        time += (double)run->elapsed / (double)MAX(run->rounds, 1);
        extent.rounds++;
        extent.threads += threads[tick];
        extent.active += active[tick];
    }
    extent.time = (int64_t)MIN(time, total_time(diagnosis));
    extent.threads /= (double)MAX(extent.rounds, 1);
    extent.active /= (double)MAX(extent.rounds, 1);
    return extent;
}

/* A stall that is shorter than a batch seems as long as the batch, and as much smaller. The batches
 * of several runs do not even line up. */
static bool batches_will_do(const struct profile *profile, const struct extent *extent)
{
    double stride = (double)profile->batching.stride;
    return profile_run_count(profile) <= 1 &&
           (stride * (double)extent->time <= (double)extent->rounds * SECOND ||
            extent->stay >= 2 * stride);
}

static void refine(const struct diagnosis *diagnosis, struct finding *finding, struct extent exact)
{
    const struct profile *profile = diagnosis->profile;
    /* The finding's details are of all its samples, so those rounds must have most of them. */
    if (exact.threads * (double)exact.rounds < NEARLY_ALL * (double)finding->total.samples) {
        if (batches_will_do(profile, &finding->extent))
            return;
        exact = (struct extent){.rounds = profile->rounds,
                                .threads = diagnosis_threads(diagnosis, finding->total.samples),
                                .active = diagnosis_threads(diagnosis, diagnosis->active.samples),
                                .is_vague = true};
    }
    exact.stay = finding->extent.stay;
    finding->extent = exact;
}

static bool is_too_rough(const struct profile *profile, const struct finding *finding)
{
    return finding->is_stall && finding->class != CLASS_DEADLOCK && !finding->extent.is_whole &&
           profile->batching.stride > 2;
}

void extents_refine(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    struct finding *findings = diagnosis->findings.items;
    size_t rounds = profile->ticks.count;
    bool has_order = profile->has_timeline && !(profile_lacks(profile) & FACT_ORDER) &&
                     rounds == profile->rounds;
    /* For each finding that needs them, its threads in each round. */
    AUTO_FREE uint32_t **threads = xcalloc(diagnosis->findings.count, sizeof(*threads));
    AUTO_FREE uint32_t *active = NULL;
    for (size_t i = 0; has_order && i < diagnosis->findings.count; i++)
        if (is_too_rough(profile, &findings[i])) {
            threads[i] = xcalloc(rounds, sizeof(**threads));
            active = active ? active : xcalloc(rounds, sizeof(*active));
        }
    for (size_t i = 0; active && i < profile->timeline.count; i++) {
        const struct moment *moment = &profile->timeline.items[i];
        uint32_t place = diagnosis->finding_of_tally[moment->tally];
        if (place == NO_FINDING || moment->tick >= rounds)
            continue;
        active[moment->tick] +=
            findings[place].class == CLASS_EXPECTED ? 0 : (uint32_t)moment->count;
        place = findings[place].behind == NO_FINDING ? place : findings[place].behind;
        if (threads[place])
            threads[place][moment->tick] += (uint32_t)moment->count;
    }
    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        if (is_too_rough(profile, &findings[i]))
            refine(diagnosis, &findings[i],
                   active && threads[i] ? measure_rounds(diagnosis, threads[i], active)
                                        : (struct extent){0});
        free(threads[i]);
    }
}
