#include "compare/chance.h"

#include "util/clock.h"

#include <math.h>
#include <stdlib.h>

/* With fewer batches of rounds than this, the differences between them say little. */
enum { ENOUGH_BATCHES = 8 };
/* Twice the degrees of freedom of one side's batches. */
#define FULL_FREEDOM (2.0 * (BATCHES - 1))

/* A few runs can agree by luck, and one shows no spread at all. So runs are presumed to vary by
 * this share, and that presumption counts for as much as so many more runs would. */
#define PRESUMED_SPREAD 0.05
#define PRESUMED_RUNS 4

void batches_init(struct batches *batches, const struct profile *profile, bool by_run)
{
    *batches = (struct batches){.profile = profile};
    if (!by_run || !profile->has_timeline)
        return;
    size_t runs = profile->runs.count;
    batches->count = MIN(runs, BATCHES);
    batches->counts = xcalloc(profile->tallies.count, sizeof(struct count));
    VEC_FOR (moment, profile->timeline) {
        if (moment->tick >= profile->ticks.count)
            continue;
        struct count *count = &batches->counts[moment->tally];
        count->samples += moment->count;
        count->batches[profile->ticks.items[moment->tick].run * batches->count / runs] +=
            (uint32_t)moment->count;
    }
    double rounds_by_runs[BATCHES][2] = {0};
    for (size_t i = 0; i < runs; i++) {
        const struct run *run = &profile->runs.items[i];
        size_t batch = i * batches->count / runs;
        batches->unit[batch] += (double)run->elapsed / SECOND;
        batches->began[batch] = run->started;
        rounds_by_runs[batch][0] += (double)run->rounds;
        rounds_by_runs[batch][1] += (double)run_count_of(run);
    }
    for (size_t i = 0; i < batches->count; i++)
        batches->unit[i] /= MAX(rounds_by_runs[i][0] * rounds_by_runs[i][1], 1);
}

void batches_deinit(struct batches *batches)
{
    free(batches->counts);
}

const struct count *batches_count(const struct batches *batches, uint32_t tally)
{
    return batches->counts ? &batches->counts[tally] : profile_full_count(batches->profile, tally);
}

/* The variance of a count, as seen between its batches of rounds; or -1 if they are too few. */
static double variance_in_rounds(const struct count *count, const struct profile *profile)
{
    double rate = (double)count->samples / (double)profile->rounds, squares = 0, batches = 0;
    for (size_t i = 0; i < BATCHES; i++) {
        squares += pow(count->batches[i] - rate * profile->batching.rounds[i], 2);
        batches += profile->batching.rounds[i] > 0;
    }
    return batches < ENOUGH_BATCHES ? -1 : squares * batches / (batches - 1);
}

static double pooled_weight(const struct comparison *comparison, const struct count counts[SIDES])
{
    return (double)(counts[BASE].samples + counts[NEW].samples) /
           (1 / comparison_unit(comparison, BASE) + 1 / comparison_unit(comparison, NEW));
}

static struct uncertainty measure_rounds(const struct comparison *comparison,
                                         const struct batches sides[SIDES],
                                         const struct count counts[SIDES])
{
    double mean = pooled_weight(comparison, counts), own = 0, pooled = 0;
    bool by_share = comparison->basis == PER_SAMPLE;
    for (enum side side = BASE; side < SIDES; side++) {
        double unit = comparison_unit(comparison, side),
               seen = by_share ? -1 : variance_in_rounds(&counts[side], sides[side].profile);
        /* The variance is never taken as less than that of independent samples. A busy thread's
         * vary less than those, so where there are enough batches to show it, that floor is halved.
         */
        double spread = by_share ? 1 - mean : seen < 0 ? 1 : 0.5;
        double least = spread * (double)counts[side].samples + (double)counts[side].persistence;
        own += MAX(seen, least) * unit * unit;
        pooled += spread * mean * unit;
    }
    return (struct uncertainty){MAX(own, pooled), FULL_FREEDOM};
}

static double variance_of_mean(const double *values, size_t count)
{
    double sum = 0, squares = 0, number = (double)count;
    for (size_t i = 0; i < count; i++) {
        sum += values[i];
        squares += values[i] * values[i];
    }
    return count > 1 ? MAX(squares - sum * sum / number, 0) / (number - 1) / number : 0;
}

static bool took_turns(const struct batches sides[SIDES])
{
    const int64_t *base = sides[BASE].began, *new = sides[NEW].began;
    bool is_so = sides[BASE].count == sides[NEW].count && sides[BASE].count > 1;
    for (size_t i = 1; is_so && i < sides[BASE].count; i++)
        is_so = MAX(base[i - 1], new[i - 1]) < MIN(base[i], new[i]);
    return is_so;
}

/*
 * What the batches of runs show of the error in a count's change of weight, or of share. If the
 * sides took turns, weights are compared pair by pair, which cancels the machine's slow spells.
 */
static struct uncertainty spread_of_runs(const struct batches sides[SIDES],
                                         const struct count counts[SIDES], bool of_share)
{
    double values[SIDES][BATCHES] = {0};
    struct uncertainty seen = {0};
    for (enum side side = BASE; side < SIDES; side++) {
        const struct batches *batches = &sides[side];
        for (size_t i = 0; i < batches->count; i++)
            values[side][i] =
                counts[side].batches[i] *
                (of_share ? 1.0 / MAX(batches->total.batches[i], 1) : batches->unit[i]);
        seen.variance += variance_of_mean(values[side], batches->count);
        seen.freedom += (double)MAX(batches->count, 1) - 1;
    }
    if (of_share || !took_turns(sides))
        return seen;
    for (size_t i = 0; i < sides[NEW].count; i++)
        values[NEW][i] -= values[BASE][i];
    return (struct uncertainty){variance_of_mean(values[NEW], sides[NEW].count), seen.freedom / 2};
}

/* What the runs show counts if it is more than the least that can be, but it is only an estimate.
 */
static struct uncertainty choose_larger(struct uncertainty seen, double least)
{
    return seen.variance > least ? (struct uncertainty){seen.variance, seen.freedom + PRESUMED_RUNS}
                                 : (struct uncertainty){least, FULL_FREEDOM};
}

static struct uncertainty measure_runs(const struct comparison *comparison,
                                       const struct batches sides[SIDES],
                                       const struct count counts[SIDES])
{
    struct uncertainty seen = spread_of_runs(sides, counts, false);
    double least = 0, mean = pooled_weight(comparison, counts),
           presumed =
               PRESUMED_SPREAD * PRESUMED_SPREAD * PRESUMED_RUNS / (PRESUMED_RUNS + seen.freedom);
    for (enum side side = BASE; side < SIDES; side++) {
        double unit = comparison_unit(comparison, side), samples = (double)counts[side].samples,
               share = MIN(samples / (double)MAX(comparison->unfiltered[side], 1), 1),
               runs = (double)comparison->runs[side];
        /* Each run's count is also off by up to a sample at its ends. */
        least += (MAX(samples, mean / unit) * (1 - share) + runs) * unit * unit +
                 presumed * pow(samples * unit, 2) / runs;
    }
    return choose_larger(seen, least);
}

struct uncertainty chance_measure(const struct comparison *comparison,
                                  const struct batches sides[SIDES],
                                  const struct count counts[SIDES])
{
    return (comparison->basis == PER_RUN ? measure_runs : measure_rounds)(comparison, sides,
                                                                          counts);
}

/* This is Student's t, turned into a normal deviate. */
double chance_of(double difference, struct uncertainty uncertainty)
{
    double freedom = uncertainty.freedom;
    return uncertainty.variance > 0
               ? erfc(sqrt((freedom - 0.5) *
                           log1p(difference * difference / uncertainty.variance / freedom) / 2))
               : 1;
}

double chance_least_difference(double chance, struct uncertainty uncertainty)
{
    double errors = 1;
    while (chance_of(errors, (struct uncertainty){1, uncertainty.freedom}) >= chance)
        errors *= 1.01;
    return errors * sqrt(uncertainty.variance);
}

/*
 * A shared machine slows all the functions of a run alike, so shares vary less than costs do. But a
 * share also rises when something else gets cheaper. So it counts only if the cost has made at
 * least half the change that the share implies, with all else unchanged.
 */
static double chance_of_share(const struct comparison *comparison,
                              const struct batches sides[SIDES], const struct count counts[SIDES],
                              double difference)
{
    double shares[SIDES],
        least = 0,
        pooled = (double)(counts[BASE].samples + counts[NEW].samples) /
                 (double)MAX(sides[BASE].total.samples + sides[NEW].total.samples, 1);
    for (enum side side = BASE; side < SIDES; side++) {
        double total = (double)MAX(sides[side].total.samples, 1);
        shares[side] = (double)counts[side].samples / total;
        least += pooled * (1 - pooled) / total;
    }
    double unit = comparison_unit(comparison, BASE), own = (double)counts[BASE].samples * unit,
           rest = (double)sides[BASE].total.samples * unit - own;
    if (shares[NEW] >= 1 || shares[NEW] == shares[BASE] ||
        difference / (rest * shares[NEW] / (1 - shares[NEW]) - own) < 0.5)
        return 1;
    return chance_of(shares[NEW] - shares[BASE],
                     choose_larger(spread_of_runs(sides, counts, true), least));
}

double chance_of_change(const struct comparison *comparison, const struct batches sides[SIDES],
                        const struct count counts[SIDES])
{
    double difference = (double)counts[NEW].samples * comparison_unit(comparison, NEW) -
                        (double)counts[BASE].samples * comparison_unit(comparison, BASE);
    double chance = chance_of(difference, chance_measure(comparison, sides, counts));
    return comparison->basis == PER_RUN
               ? fmin(chance, chance_of_share(comparison, sides, counts, difference))
               : chance;
}
