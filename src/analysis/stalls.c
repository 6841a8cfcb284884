#include "analysis/stalls.h"

#include "activity/judge.h"
#include "profile/derive.h"
#include "util/spell.h"

#include <stdlib.h>

/* A run of one round shows a stall only with so many more threads than usual, and a cause. */
#define LEAST_IN_ONE_ROUND 3

struct survey {
    const struct profile *profile;
    struct profile *strings;
    const struct run_source *source;
    struct census census;
    struct doing *doings; /* by tally */
    size_t *first_tick;   /* by run, and one more */
    size_t *first_moment; /* by tick, and one more */
    uint32_t *order;      /* of the moments, by their ticks */
    bool *is_recorded;    /* by run: it has incidents */
    incident_list found;
};

/* The runs of one host's executable, oldest first. */
struct series {
    const uint32_t *runs;
    size_t count;
};

void stalls_spell(const struct census *census, const struct departure *departure, struct text *text)
{
    const char *cause = census_cause(census, departure->doing.kind),
               *place = census_place(census, departure->doing.place);
    struct spelled threads = spell_amount(departure->threads);
    text_printf(text, "%s thread%s", threads.text, strcmp(threads.text, "1") == 0 ? "" : "s");
    if (departure->doing.kind == KIND_RUNNING)
        text_add(text, " running");
    else if (*place && departure->all_in_place)
        text_printf(text, " in %s", place);
    else
        text_printf(text, " %s%s%s", *cause ? "waiting" : "asleep", *place ? ", most in " : "",
                    place);
    if (departure->usual >= 0)
        text_printf(text, ", usually %s",
                    departure->usual < 0.005 ? "0" : spell_amount(departure->usual).text);
    if (*cause)
        text_printf(text, " (%s)", cause);
    if (departure->became_usual)
        text_add(text, "; then taken as the new usual");
}

static void survey_init(struct survey *survey, const struct profile *profile)
{
    *survey = (struct survey){.profile = profile,
                              .doings = xcalloc(profile->tallies.count, sizeof(struct doing)),
                              .first_tick = xcalloc(profile->runs.count + 1, sizeof(size_t)),
                              .first_moment = xcalloc(profile->ticks.count + 2, sizeof(size_t)),
                              .order = xcalloc(profile->timeline.count, sizeof(uint32_t)),
                              .is_recorded = xcalloc(profile->runs.count, sizeof(bool))};
    census_init(&survey->census);
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        survey->doings[id] =
            census_classify(&survey->census, profile, profile_tally(profile, id), verdicts[id]);
    VEC_FOR (incident, profile->incidents)
        survey->is_recorded[incident->run] = true;
    VEC_FOR (tick, profile->ticks)
        survey->first_tick[tick->run + 1]++;
    for (size_t run = 0; run < profile->runs.count; run++)
        survey->first_tick[run + 1] += survey->first_tick[run];

    /* A counting sort. Placing the moments moves each tick's start down into its own place. */
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < profile->ticks.count)
            survey->first_moment[moment->tick + 2]++;
    for (size_t tick = 1; tick <= profile->ticks.count; tick++)
        survey->first_moment[tick + 1] += survey->first_moment[tick];
    VEC_FOR (moment, profile->timeline)
        if (moment->tick < profile->ticks.count)
            survey->order[survey->first_moment[moment->tick + 1]++] =
                (uint32_t)(moment - profile->timeline.items);
}

static void survey_deinit(struct survey *survey)
{
    census_deinit(&survey->census);
    free(survey->doings);
    free(survey->first_tick);
    free(survey->first_moment);
    free(survey->order);
    free(survey->is_recorded);
}

/* Returns false if that tick cannot tell how many threads did what, or when. */
static bool take_census(struct survey *survey, size_t place)
{
    const struct profile *profile = survey->profile;
    const struct tick *tick = &profile->ticks.items[place];
    const struct run *run = &profile->runs.items[tick->run];
    if (survey->is_recorded[tick->run] || (run->lacks & FACT_ROUNDS) || !tick->rounds ||
        tick->time <= 0)
        return false;
    census_begin(&survey->census, tick, run->lacks & FACT_ORDER ? run : NULL);
    for (size_t i = survey->first_moment[place]; i < survey->first_moment[place + 1]; i++) {
        const struct moment *moment = &profile->timeline.items[survey->order[i]];
        census_count(&survey->census, survey->doings[moment->tally],
                     profile_tally(profile, moment->tally), moment);
    }
    return true;
}

#define FOR_TICKS(tick, survey, run)                                                               \
    for (size_t(tick) = (survey)->first_tick[run]; (tick) < (survey)->first_tick[(run) + 1];       \
         (tick)++)

static int64_t end_of(const struct run *run)
{
    return run->started + run->elapsed / MICROSECOND;
}

static struct count count_kind(struct census *census, const struct profile *profile, uint32_t kind)
{
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    struct count sum = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (census_classify(census, profile, profile_tally(profile, id), verdicts[id]).kind == kind)
            count_add(&sum, profile_full_count(profile, id));
    return sum;
}

/* A short run's mean can be high from one round, in which many threads happened to wake. Its
 * batches tell: without the highest of them, little of the rise is left. */
static bool is_one_round(struct survey *survey, const struct departure *departure,
                         const struct run *run)
{
    double usual = MAX(departure->usual, 0), rise = departure->threads - usual,
           rounds = (double)run->rounds;
    if (run->rounds == 1)
        return rise < LEAST_IN_ONE_ROUND || !*census_cause(&survey->census, departure->doing.kind);
    if (!survey->source || run->rounds > 2L * BATCHES ||
        rise * rounds > (double)run->samples / rounds)
        return false;
    AUTO_PROFILE struct profile *whole =
        survey->source->load(survey->source->arg, survey->profile, run);
    struct count count = count_kind(&survey->census, whole, departure->doing.kind);
    size_t peak = 0;
    for (size_t i = 0; i < BATCHES; i++)
        peak = count.batches[i] > count.batches[peak] ? i : peak;
    double rest =
        (double)(count.samples - count.batches[peak]) / (rounds - whole->batching.rounds[peak]);
    return 2 * count.persistence < count.samples && rest - usual < rise / 3;
}

/* `at` is the place in the series at which it was found to be over. */
static void add_departure(struct survey *survey, const struct departure *departure,
                          struct series series, size_t at)
{
    const struct run *runs = survey->profile->runs.items;
    size_t last = MIN(at, series.count - 1);
    while (last > 0 && (runs[series.runs[last]].started > departure->ended ||
                        survey->is_recorded[series.runs[last]]))
        last--;
    size_t first = last;
    while (first > 0 && runs[series.runs[first]].started > departure->began)
        first--;
    first += first < last && end_of(&runs[series.runs[first]]) < departure->began;
    const struct run *run = &runs[series.runs[first]];
    if (departure->steps == 1 && (run->lacks & FACT_ORDER) && is_one_round(survey, departure, run))
        return;
    AUTO_FREE struct text reason = {0};
    stalls_spell(&survey->census, departure, &reason);
    VEC_PUSH(survey->found,
             (struct incident){MAX(departure->began, runs[series.runs[first]].started),
                               departure->ended, profile_add_string(survey->strings, reason.data),
                               NO_STRING, series.runs[first], series.runs[last]});
}

static void add_ended(struct survey *survey, const struct detector *detector, struct series series,
                      size_t at)
{
    VEC_FOR (departure, detector->departures)
        if (departure->is_over)
            add_departure(survey, departure, series, at);
}

static void detect(struct survey *survey, struct series series)
{
    CLEANUP(detector_deinit) struct detector detector = {0};
    bool wants_more = true;
    for (size_t i = 0; wants_more && i < series.count; i++)
        FOR_TICKS(tick, survey, series.runs[i])
    if (wants_more && take_census(survey, tick))
        wants_more = detector_prime(&detector, &survey->census);
    detector_end_priming(&detector);
    survey->census.number += 2; /* no stay goes on into the second pass */

    for (size_t i = 0; i < series.count; i++)
        FOR_TICKS(tick, survey, series.runs[i])
        {
            if (!take_census(survey, tick))
                continue;
            if (detector_sees_gap(&detector, survey->census.from)) {
                detector_interrupt(&detector);
                add_ended(survey, &detector, series, i);
            }
            detector_take(&detector, &survey->census);
            add_ended(survey, &detector, series, i);
        }
    detector_interrupt(&detector);
    add_ended(survey, &detector, series, series.count);
}

static int compare_series(const struct run *a, const struct run *b)
{
    return a->host != b->host ? COMPARE(a->host, b->host) : COMPARE(a->executable, b->executable);
}

static int compare_runs(const void *left, const void *right, void *runs)
{
    const struct run *a = (const struct run *)runs + *(const uint32_t *)left,
                     *b = (const struct run *)runs + *(const uint32_t *)right;
    return compare_series(a, b)       ? compare_series(a, b)
           : a->started != b->started ? COMPARE(a->started, b->started)
                                      : COMPARE(a, b);
}

static int compare_incidents(const void *left, const void *right, void *runs)
{
    const struct incident *a = left, *b = right;
    int order =
        runs ? compare_series((const struct run *)runs + a->run, (const struct run *)runs + b->run)
             : 0;
    return order                  ? order
           : a->began != b->began ? COMPARE(a->began, b->began)
                                  : COMPARE(a->run, b->run);
}

/* A piece begins just as the one before it ended. The last one's reason is that of the whole. */
static incident_list join_pieces(const struct survey *survey)
{
    const struct profile *profile = survey->profile;
    AUTO_FREE incident_list pieces = {0};
    VEC_FOR (incident, profile->incidents)
        VEC_PUSH(pieces, derive_incident(profile, *incident, survey->strings));
    VEC_SORT_WITH(pieces, compare_incidents, NULL);
    CLEANUP(intern_deinit) struct intern ends; /* from a series and a time, to a place plus one */
    intern_init(&ends, sizeof(size_t));
    incident_list joined = {0};
    VEC_FOR (piece, pieces) {
        const struct run *run = &profile->runs.items[piece->run];
        int64_t key[] = {run->host, run->executable, piece->began};
        size_t place = *(size_t *)intern_slot(&ends, key, sizeof(key), NULL);
        struct incident *whole = place ? &joined.items[place - 1] : NULL;
        if (whole && whole->ended == piece->began && whole->last_run != piece->run) {
            whole->ended = piece->ended;
            whole->reason = piece->reason;
            whole->last_run = piece->last_run;
            whole->output = whole->output ? whole->output : piece->output;
        } else {
            VEC_PUSH(joined, *piece);
            place = joined.count;
        }
        key[2] = piece->ended;
        if (ends_with(profile_string(survey->strings, piece->reason), STALL_GOES_ON))
            *(size_t *)intern_slot(&ends, key, sizeof(key), NULL) = place;
    }
    return joined;
}

/* What was recorded is exact, and displaces what other runs show of the same time. */
static incident_list join_incidents(struct survey *survey)
{
    struct run *runs = survey->profile->runs.items;
    AUTO_FREE incident_list found = survey->found;
    incident_list joined = join_pieces(survey);
    VEC_SORT_WITH(joined, compare_incidents, runs);
    VEC_SORT_WITH(found, compare_incidents, runs);
    size_t recorded = joined.count, next = 0;
    VEC_FOR (incident, found) {
        /* Both lists are in order, so one that is over before this one is over before the rest. */
        int order = -1;
        for (; next < recorded; next++) {
            order = compare_series(&runs[joined.items[next].run], &runs[incident->run]);
            if (order > 0 || (!order && joined.items[next].ended >= incident->began))
                break;
        }
        if (next == recorded || order || joined.items[next].began > incident->ended)
            VEC_PUSH(joined, *incident);
    }
    VEC_SORT_WITH(joined, compare_incidents, NULL);
    return joined;
}

incident_list stalls_find(const struct profile *profile, struct profile *strings,
                          const struct run_source *source)
{
    CLEANUP(survey_deinit) struct survey survey;
    survey_init(&survey, profile);
    survey.strings = strings;
    survey.source = source;
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t run = 0; run < profile->runs.count; run++)
        VEC_PUSH(order, run);
    VEC_SORT_WITH(order, compare_runs, profile->runs.items);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && !compare_series(&profile->runs.items[order.items[first]],
                                                    &profile->runs.items[order.items[end]]))
            end++;
        detect(&survey, (struct series){order.items + first, end - first});
    }
    return join_incidents(&survey);
}
