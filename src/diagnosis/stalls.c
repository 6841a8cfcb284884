#include "diagnosis/stalls.h"

#include "activity/judge.h"
#include "profile/derive.h"
#include "profile/tick_index.h"
#include "util/spell.h"

#include <stdlib.h>

/* A rise in one run, which may have lasted for only one round. */
struct doubt {
    uint32_t run, kind;
    size_t found; /* the place of its incident */
    double usual, rise;
};

struct search {
    const struct profile *profile;
    struct profile *strings;
    const struct run_source *source;
    struct thread_counter counter;
    struct category *categories; /* by tally */
    size_t *first_tick;          /* by run, and one more */
    struct tick_index index;
    bool *is_recorded; /* by run: it has incidents */
    incident_list found;
    VEC(struct doubt) doubts;
};

/* The runs of one host's executable, oldest first. */
struct series {
    const uint32_t *runs;
    size_t count;
};

void stalls_spell(const struct thread_counter *counter, const struct departure *departure,
                  struct text *text)
{
    const char *cause = counter_cause(counter, departure->category.kind),
               *place = counter_place(counter, departure->category.place);
    if (activity_cause_follows(cause, counter_cause(counter, departure->behind)))
        cause = counter_cause(counter, departure->behind);
    struct spelled threads = spell_amount(departure->threads);
    text_printf(text, "%s thread%s", threads.text, strcmp(threads.text, "1") == 0 ? "" : "s");
    if (departure->category.kind == KIND_RUNNING)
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

static struct category *classify_tallies(struct thread_counter *counter,
                                         const struct profile *profile)
{
    struct category *categories = xcalloc(profile->tallies.count, sizeof(*categories));
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        categories[id] =
            counter_classify(counter, profile, profile_tally(profile, id), verdicts[id]);
    return categories;
}

static void search_init(struct search *search, const struct profile *profile)
{
    *search = (struct search){.profile = profile,
                              .first_tick = xcalloc(profile->runs.count + 1, sizeof(size_t)),
                              .is_recorded = xcalloc(profile->runs.count, sizeof(bool))};
    counter_init(&search->counter);
    search->counter.is_event_loop = activity_is_event_loop(activity_programs(profile));
    search->categories = classify_tallies(&search->counter, profile);
    VEC_FOR (incident, profile->incidents)
        search->is_recorded[incident->run] = true;
    VEC_FOR (tick, profile->ticks)
        search->first_tick[tick->run + 1]++;
    for (size_t run = 0; run < profile->runs.count; run++)
        search->first_tick[run + 1] += search->first_tick[run];
    tick_index_init(&search->index, profile);
}

static void search_deinit(struct search *search)
{
    counter_deinit(&search->counter);
    free(search->categories);
    free(search->first_tick);
    tick_index_deinit(&search->index);
    free(search->is_recorded);
    free(search->doubts.items);
}

/* Returns false if that tick cannot tell how many threads did what, or when. */
static bool count_tick(struct search *search, size_t place)
{
    const struct profile *profile = search->profile;
    const struct tick *tick = &profile->ticks.items[place];
    const struct run *run = &profile->runs.items[tick->run];
    if (search->is_recorded[tick->run] || (run->lacks & FACT_ROUNDS) || !tick->rounds ||
        tick->time <= 0)
        return false;
    counter_begin(&search->counter, tick, run->lacks & FACT_ORDER ? run : NULL);
    for (size_t i = 0; i < tick_moment_count(&search->index, place); i++) {
        const struct moment *moment = tick_moment(&search->index, place, i);
        counter_add(&search->counter, search->categories[moment->tally],
                    profile_tally(profile, moment->tally), moment);
    }
    return true;
}

/* A short run's mean can be high from one round, in which many threads happened to wake. Only its
 * batches can tell, so such a rise is noted as a doubt. Returns false if it is surely no stall. */
static bool may_have_lasted(struct search *search, const struct departure *departure,
                            uint32_t place)
{
    const struct run *run = &search->profile->runs.items[place];
    double usual = MAX(departure->usual, 0), rise = departure->threads - usual,
           rounds = (double)run->rounds;
    if (run->rounds == 1)
        return rise >= STALL_ONE_ROUND_THREADS &&
               *counter_cause(&search->counter, departure->category.kind);
    if (search->source && run->rounds <= 2L * BATCHES &&
        rise * rounds <= (double)run->samples / rounds)
        VEC_PUSH(search->doubts,
                 (struct doubt){place, departure->category.kind, search->found.count, usual, rise});
    return true;
}

/* Without the highest batch, little of the rise is left. */
static bool is_one_round(const struct doubt *doubt, const struct run *run,
                         const struct count *count)
{
    size_t peak = 0;
    for (size_t i = 0; i < BATCHES; i++)
        peak = count->batches[i] > count->batches[peak] ? i : peak;
    double rest = (double)(count->samples - count->batches[peak]) /
                  (double)(run->rounds - batching_of((uint64_t)run->rounds).rounds[peak]);
    return 2 * count->persistence < count->samples &&
           rest - doubt->usual < doubt->rise / STALL_LASTING_ONE_IN;
}

static struct count *sum_of(struct intern *sums, const struct run *run, uint32_t kind)
{
    return intern_slot(sums, (int64_t[]){run->uid, kind}, 2 * sizeof(int64_t), NULL);
}

/* Adds up the counts of the doubted runs, by run and kind. One load takes them all, as each costs a
 * round trip to a server. */
static void sum_doubted_runs(struct search *search, struct intern *sums)
{
    const struct profile *outline = search->profile;
    AUTO_FREE bool *is_doubted = xcalloc(outline->runs.count, sizeof(*is_doubted));
    VEC_FOR (doubt, search->doubts)
        is_doubted[doubt->run] = true;
    AUTO_PROFILE struct profile *whole = profile_create(false);
    AUTO_FREE run_list runs = {0};
    VEC_FOR (run, outline->runs)
        if (is_doubted[run - outline->runs.items])
            VEC_PUSH(runs, derive_run(outline, *run, whole));
    AUTO_FREE run_count_list counts = {0};
    search->source->load(search->source->arg, &runs, whole, &counts);
    AUTO_FREE struct category *categories = classify_tallies(&search->counter, whole);
    VEC_FOR (own, counts)
        count_add(sum_of(sums, &whole->runs.items[own->run], categories[own->tally].kind),
                  &own->count);
}

static void settle_doubts(struct search *search)
{
    CLEANUP(intern_deinit) struct intern sums;
    intern_init(&sums, sizeof(struct count));
    sum_doubted_runs(search, &sums);
    const struct doubt *doubt = search->doubts.items, *end = doubt + search->doubts.count;
    size_t kept = 0;
    for (size_t i = 0; i < search->found.count; i++) {
        const struct run *run = &search->profile->runs.items[search->found.items[i].run];
        bool is_doubted = doubt < end && doubt->found == i;
        if (!is_doubted || !is_one_round(doubt, run, sum_of(&sums, run, doubt->kind)))
            search->found.items[kept++] = search->found.items[i];
        doubt += is_doubted;
    }
    search->found.count = kept;
}

/* `at` is the place in the series at which the departure was found to be over. */
static void add_departure(struct search *search, const struct departure *departure,
                          struct series series, size_t at)
{
    const struct run *runs = search->profile->runs.items;
    size_t last = MIN(at, series.count - 1);
    while (last > 0 && (runs[series.runs[last]].started > departure->ended ||
                        search->is_recorded[series.runs[last]]))
        last--;
    size_t first = last;
    while (first > 0 && runs[series.runs[first]].started > departure->began)
        first--;
    first += first < last && run_end(&runs[series.runs[first]]) < departure->began;
    if (departure->steps == 1 && (runs[series.runs[first]].lacks & FACT_ORDER) &&
        !may_have_lasted(search, departure, series.runs[first]))
        return;
    AUTO_FREE struct text reason = {0};
    stalls_spell(&search->counter, departure, &reason);
    VEC_PUSH(search->found,
             (struct incident){
                 MAX(departure->began, runs[series.runs[first]].started), departure->ended,
                 profile_add_string(search->strings, reason.data),
                 .kind = profile_add_string(
                     search->strings, counter_kind(&search->counter, departure->category.kind)),
                 .run = series.runs[first], .last_run = series.runs[last]});
}

static void add_ended(struct search *search, const struct detector *detector, struct series series,
                      size_t at)
{
    VEC_FOR (departure, detector->departures)
        if (departure->is_over)
            add_departure(search, departure, series, at);
}

static void detect(struct search *search, struct series series)
{
    CLEANUP(detector_deinit) struct detector detector = {0};
    const size_t *first_tick = search->first_tick;
    bool wants_more = true;
    for (const uint32_t *run = series.runs; wants_more && run < series.runs + series.count; run++)
        for (size_t tick = first_tick[*run]; wants_more && tick < first_tick[*run + 1]; tick++)
            wants_more = !count_tick(search, tick) || detector_prime(&detector, &search->counter);
    detector_end_priming(&detector);
    search->counter.step += 2; /* so that no thread's wait goes on into the second pass */

    for (size_t i = 0; i < series.count; i++)
        for (size_t tick = first_tick[series.runs[i]]; tick < first_tick[series.runs[i] + 1];
             tick++) {
            if (!count_tick(search, tick))
                continue;
            if (detector_sees_gap(&detector, search->counter.from)) {
                detector_interrupt(&detector);
                add_ended(search, &detector, series, i);
            }
            detector_take(&detector, &search->counter);
            add_ended(search, &detector, series, i);
        }
    detector_interrupt(&detector);
    add_ended(search, &detector, series, series.count);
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

/* `pmp watch` stores a long stall in pieces, each of which begins just as the one before it ended.
 * The last piece's reason is that of the whole. */
static incident_list join_pieces(const struct search *search)
{
    const struct profile *profile = search->profile;
    AUTO_FREE incident_list pieces = {0};
    VEC_FOR (incident, profile->incidents)
        VEC_PUSH(pieces, derive_incident(profile, *incident, search->strings));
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
        if (ends_with(profile_string(search->strings, piece->reason), STALL_GOES_ON))
            *(size_t *)intern_slot(&ends, key, sizeof(key), NULL) = place;
    }
    return joined;
}

/* What was recorded is exact, and displaces what other runs show of the same time. */
static incident_list join_incidents(struct search *search)
{
    struct run *runs = search->profile->runs.items;
    AUTO_FREE incident_list found = search->found;
    incident_list joined = join_pieces(search);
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
    CLEANUP(search_deinit) struct search search;
    search_init(&search, profile);
    search.strings = strings;
    search.source = source;
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t run = 0; run < profile->runs.count; run++)
        VEC_PUSH(order, run);
    VEC_SORT_WITH(order, compare_runs, profile->runs.items);
    for (size_t first = 0, end = 0; first < order.count; first = end) {
        while (end < order.count && !compare_series(&profile->runs.items[order.items[first]],
                                                    &profile->runs.items[order.items[end]]))
            end++;
        detect(&search, (struct series){order.items + first, end - first});
    }
    if (search.doubts.count)
        settle_doubts(&search);
    return join_incidents(&search);
}
