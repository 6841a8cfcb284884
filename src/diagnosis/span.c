#include "diagnosis/span.h"

#include "profile/derive.h"
#include "profile/excerpt.h"

#include <stdlib.h>

/* What is known of one tally of the whole. */
struct copied {
    uint32_t copy;      /* its id in the part, plus one */
    uint32_t next_tick; /* the one after that in which it was last seen */
    uint32_t streak;    /* for how many ticks on end it had been seen by then */
};

struct extraction {
    const struct tick_index *index;
    const struct profile *whole;
    struct profile *part;
    struct deriver *deriver;
    struct copied *tallies;
    uint32_t *places; /* for each run of the whole, its place in the part, plus one */
    bool *is_kept;    /* for each tick */
    tally_list *origins;
};

static bool keeps_run(const struct span *span, const struct run *run)
{
    const struct incident *incident = span->incident;
    return !(run->lacks & span->facts) &&
           (!incident || !incident->executable ||
            (run->executable == incident->executable && run->host == incident->host));
}

static struct count spread(const struct count *whole, uint64_t samples, uint64_t rounds,
                           uint32_t tally)
{
    double stay = MIN((double)whole->persistence / (double)whole->samples,
                      (double)MAX(MIN(samples, rounds), 1) - 1);
    struct count part = {samples, (uint64_t)(stay * (double)samples), {0}};
    struct batching batching = batching_of(rounds);
    /* Each tally starts from another remainder, or all rare ones would meet in the last batch. The
     * golden ratio puts those of neighbouring tallies far apart, for any number of rounds. */
    uint64_t rest = (uint32_t)(tally * UINT32_C(2654435761)) * rounds >> 32;
    for (size_t i = 0; i < BATCHES && rounds; i++) {
        rest += samples * batching.rounds[i];
        part.batches[i] = (uint32_t)(rest / rounds);
        rest %= rounds;
    }
    return part;
}

static void add_moment(struct extraction *extraction, const struct moment *moment,
                       const struct tick *tick, uint64_t stride)
{
    struct copied *copied = &extraction->tallies[moment->tally];
    if (!copied->copy) {
        copied->copy = 1 + deriver_copy_tally(extraction->deriver, moment->tally);
        if (extraction->origins && copied->copy > extraction->origins->count)
            VEC_PUSH(*extraction->origins, moment->tally);
    }
    const struct count *whole = profile_full_count(extraction->whole, moment->tally);
    struct count count = spread(whole, moment->count, tick->rounds, moment->tally);
    if (copied->next_tick != moment->tick + 1)
        copied->streak = copied->next_tick == moment->tick ? copied->streak + 1 : 1;
    copied->next_tick = moment->tick + 1;
    /* A long wait outside the span must not make those inside it seem long. */
    if (tick->rounds == 1 && whole->persistence)
        count.persistence = 2 * (copied->streak - UINT64_C(1)) * count.samples;
    profile_add_count(extraction->part, copied->copy - 1, &count, stride);
    profile_add_moment(extraction->part, copied->copy - 1, moment->count, moment->cpu);
}

/* A run that is cut keeps the share of its time that its remaining rounds have. */
static void add_to_run(struct extraction *extraction, const struct tick *tick)
{
    struct profile *part = extraction->part;
    const struct run *whole = &extraction->whole->runs.items[tick->run];
    uint32_t *place = &extraction->places[tick->run];
    if (!*place) {
        struct run run = derive_run(extraction->whole, *whole, part);
        run.started = MAX(run.started, tick->time);
        run.rounds = 0;
        VEC_PUSH(part->runs, run);
        *place = (uint32_t)part->runs.count;
    }
    struct run *run = &part->runs.items[*place - 1];
    run->rounds += tick->rounds;
    run->elapsed =
        run->rounds < whole->rounds ? whole->elapsed / whole->rounds * run->rounds : whole->elapsed;
    if (part->has_timeline)
        VEC_PUSH(part->ticks, (struct tick){tick->time, tick->rounds, *place - 1});
}

static void add_tick(struct extraction *extraction, uint32_t place)
{
    const struct tick *tick = &extraction->whole->ticks.items[place];
    struct batching batching = batching_of(tick->rounds);
    for (size_t i = 0; i < tick_moment_count(extraction->index, place); i++)
        add_moment(extraction, tick_moment(extraction->index, place, i), tick, batching.stride);
    profile_add_rounds(extraction->part, &batching);
    add_to_run(extraction, tick);
    extraction->is_kept[place] = true;
}

/* A waking has the first tick after its wait, or that of its whole run. */
static void add_wakings(struct extraction *extraction)
{
    const struct profile *whole = extraction->whole;
    for (uint32_t id = 0; id < whole->wakings.count; id++) {
        const struct waking *waking = profile_waking(whole, id);
        uint32_t tick = (uint32_t)MIN(waking->tick, whole->ticks.count),
                 copy = extraction->tallies[waking->tally].copy;
        bool follows = tick && whole->ticks.items[tick - 1].rounds == 1;
        if (copy && (extraction->is_kept[tick] || (follows && extraction->is_kept[tick - 1])))
            deriver_copy_waking(extraction->deriver, id, copy - 1);
    }
}

/* Only a session's greatest age is known, and that can have come after the span. */
static void limit_to_times(struct extraction *extraction, int64_t from, int64_t to)
{
    struct profile *part = extraction->part;
    for (uint32_t id = 0; from > 0 && id < part->sessions.count; id++) {
        struct age *age = intern_value(&part->sessions, id);
        *age = age_within(*age, from, to);
    }
    VEC_FOR (incident, extraction->whole->incidents)
        if (incident->began < to && incident->ended >= from)
            VEC_PUSH(part->incidents, derive_incident(extraction->whole, *incident, part));
}

struct profile *span_extract(const struct tick_index *index, const struct span *span,
                             tally_list *origins)
{
    const struct profile *whole = index->profile;
    size_t end = MIN(span->end, whole->ticks.count);
    bool has_order = true;
    for (size_t i = span->first; i < end; i++)
        has_order &= whole->ticks.items[index->by_time[i]].rounds == 1;
    struct profile *part = profile_create(has_order);
    AUTO_FREE struct copied *tallies = xcalloc(whole->tallies.count, sizeof(*tallies));
    AUTO_FREE uint32_t *places = xcalloc(whole->runs.count, sizeof(*places));
    AUTO_FREE bool *is_kept = xcalloc(whole->ticks.count + 1, sizeof(*is_kept));
    const struct derivation plain_copy = {0};
    struct extraction extraction = {
        index,   whole,  part,    deriver_create(part, whole, &plain_copy),
        tallies, places, is_kept, origins};
    int64_t from = INT64_MAX, to = 0;
    for (size_t i = span->first; i < end; i++) {
        const struct tick *tick = &whole->ticks.items[index->by_time[i]];
        if (!keeps_run(span, &whole->runs.items[tick->run]) ||
            (span->is_wanted && !span->is_wanted[index->by_time[i]]))
            continue;
        add_tick(&extraction, index->by_time[i]);
        from = MIN(from, tick->time);
        to = MAX(to, tick_end(whole, tick));
    }
    add_wakings(&extraction);
    limit_to_times(&extraction, from, to);
    deriver_destroy(extraction.deriver);
    return part;
}

double span_share_of(const struct profile *profile, const struct incident *incident)
{
    int64_t from = INT64_MAX, to = INT64_MIN;
    VEC_FOR (run, profile->runs) {
        from = MIN(from, run->started);
        to = MAX(to, run_end(run));
    }
    return from < to ? (double)(MIN(to, incident->ended + 1) - MAX(from, incident->began)) /
                           (double)(to - from)
                     : 1;
}

struct span span_of_incident(const struct tick_index *index, const struct incident *incident)
{
    const struct profile *profile = index->profile;
    struct span span = {.first = SIZE_MAX, .incident = incident};
    for (size_t i = 0; i < profile->ticks.count; i++) {
        const struct tick *tick = &profile->ticks.items[index->by_time[i]];
        if (tick->time <= 0 || tick->time > incident->ended)
            break;
        /* A whole run counts if the incident is in it, and not if it only touches an end. */
        bool is_inside =
            tick->time >= incident->began ||
            (tick->rounds > 1 &&
             tick_end(profile, tick) - incident->began >
                 MIN(incident->ended - incident->began, incident->began - tick->time) / 2);
        if (is_inside && keeps_run(&span, &profile->runs.items[tick->run])) {
            span.first = MIN(span.first, i);
            span.end = i + 1;
        }
    }
    span.first = MIN(span.first, span.end);
    return span;
}
