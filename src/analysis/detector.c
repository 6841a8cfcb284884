#include "analysis/detector.h"

#include "analysis/usual.h"

#include <stdlib.h>

/* Rounds above the threshold add their time to a kind's strain, and the others take twice theirs.
 * A departure begins when it is full, and ends when none is left. */
#define FULL_STRAIN SECOND
#define LONGEST_LULL (150 * MILLISECOND)
/* A rise in work is taken as a new load once it has lasted for so long, and so many steps. */
#define LONGEST_RISE (600 * SECOND / MICROSECOND)
#define LONGEST_GAP (900 * SECOND / MICROSECOND)
#define LEAST_WORK 0.2 /* CPUs */
enum { LONGEST_RISE_STEPS = 60, FEWEST_BLOCKS = 4, MANY_THREADS = 8 };

enum { THREADS, STILL, MEASURES };
/* Idle threads are not counted, so their track has the use of CPUs instead. */
enum { WORK = KIND_IDLE };

struct track {
    struct usual usual[MEASURES];
    double now[MEASURES], block[MEASURES], held[MEASURES];
    int64_t still_since;

    int64_t strain;
    int64_t lull; /* the time since it was last above the threshold */
    bool has_fired;
    int64_t onset;
    /* The steps above the threshold since then, and their threads by place. */
    uint64_t steps;
    double threads;
    VEC(struct headcount) places;
};

static void relax(struct track *track)
{
    track->strain = 0;
    track->has_fired = false;
    track->steps = track->places.count = 0;
    track->threads = 0;
}

void detector_deinit(struct detector *detector)
{
    VEC_FOR (track, detector->tracks) {
        free((*track)->places.items);
        free(*track);
    }
    free((void *)detector->tracks.items);
}

static void read_census(struct detector *detector, const struct census *census)
{
    while (detector->tracks.count < census->kinds.count)
        VEC_PUSH(detector->tracks, xcalloc(1, sizeof(struct track)));
    VEC_FOR (track, detector->tracks) {
        (*track)->now[THREADS] = (*track)->now[STILL] = 0;
        (*track)->still_since = 0;
    }
    VEC_FOR (count, census->counts) {
        struct track *track = detector->tracks.items[count->doing.kind];
        track->now[THREADS] += count->threads;
        track->now[STILL] += count->still;
        track->still_since = MAX(track->still_since, count->still_since);
    }
    struct track *work = detector->tracks.items[WORK];
    work->now[THREADS] = census->cpus < 0 ? work->usual[THREADS].median : census->cpus;
}

static void drop_block(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        (*track)->block[THREADS] = (*track)->block[STILL] = 0;
    detector->block_span = 0;
    detector->block_steps = 0;
}

static void learn(struct detector *detector, const struct census *census, bool holds_back)
{
    VEC_FOR (track, detector->tracks)
        for (size_t i = 0; i < MEASURES; i++)
            (*track)->block[i] += (*track)->now[i];
    if (!detector->block_steps++)
        detector->block_began = census->from;
    detector->block_span += census->span;
    if (!census->is_run && detector->block_span < SECOND)
        return;
    detector->block_length = census->to - detector->block_began;
    bool learns = !holds_back || detector->has_held_block;
    detector->blocks += learns;
    VEC_FOR (track, detector->tracks)
        for (size_t i = 0; i < MEASURES; i++) {
            double mean = (*track)->block[i] / (double)detector->block_steps;
            if (learns)
                usual_add(&(*track)->usual[i], detector->blocks,
                          holds_back ? (*track)->held[i] : mean);
            (*track)->held[i] = mean;
        }
    detector->has_held_block = holds_back;
    drop_block(detector);
}

static bool knows_usual(const struct detector *detector)
{
    return detector->blocks >= (detector->is_primed ? 1 : FEWEST_BLOCKS);
}

/* Rounds that are far apart take long to be enough to judge by, but soon show what came before. */
static bool can_tell_usual(const struct detector *detector)
{
    return knows_usual(detector) || (int64_t)detector->blocks * detector->block_length >=
                                        FEWEST_BLOCKS * SECOND / MICROSECOND;
}

/* Among many threads, one that waits is no stall. A run's mean hides how high a short one went. */
static double least_rise(const struct census *census)
{
    return (census->threads >= MANY_THREADS ? 1.5 : 0.75) * (census->is_run ? 2.0 / 3 : 1);
}

static bool exceeds(const struct usual *usual, double now, double least, double factor)
{
    return now - usual->median >= MAX(MAX(least, factor * usual->median), 3 * usual->spread);
}

/* Clients that mostly wait even on a good day can hardly wait more. What shows is the lost work. */
static bool work_has_fallen(const struct detector *detector, double factor)
{
    const struct track *work = detector->tracks.items[WORK];
    return work->usual[THREADS].median >= LEAST_WORK &&
           factor * work->now[THREADS] <= work->usual[THREADS].median;
}

/* Far more threads do that than usual. A wait with no known cause may be mere idling. */
static bool is_crowded(const struct detector *detector, const struct census *census, uint32_t kind,
                       double at_work)
{
    const struct track *track = detector->tracks.items[kind];
    const struct usual *usual = &track->usual[THREADS];
    double now = track->now[THREADS], least = least_rise(census);
    double share = census->is_run ? 0 : at_work / 3;
    if (!knows_usual(detector))
        return false;
    if (kind == KIND_RUNNING)
        return exceeds(usual, now, census->threads >= MANY_THREADS ? 3 : 0.75, 1.5);
    if (*census_cause(census, kind))
        return exceeds(usual, now, MAX(least, share), 0.75) ||
               (work_has_fallen(detector, 3) && now >= MAX(least, usual->median));
    return exceeds(usual, now, MAX(2.5, share), 9);
}

/* Threads that stand still need not be many, and are a stall even with no past to compare. */
static bool is_stuck(const struct detector *detector, const struct census *census, uint32_t kind)
{
    static const struct usual none;
    const struct track *track = detector->tracks.items[kind];
    bool has_past = knows_usual(detector);
    double least = least_rise(census);
    if (census->is_run && census->to > census->from)
        least *= MIN(1, 3.0 * SECOND / MICROSECOND / (double)(census->to - census->from));
    return *census_cause(census, kind) &&
           exceeds(has_past ? &track->usual[STILL] : &none, track->now[STILL], least, 1) &&
           (!has_past || track->now[THREADS] >= track->usual[THREADS].median + least / 2);
}

static void note_places(struct track *track, const struct census *census, uint32_t kind)
{
    track->steps++;
    track->threads += track->now[THREADS];
    VEC_FOR (count, census->counts) {
        if (count->doing.kind != kind)
            continue;
        size_t at = 0;
        while (at < track->places.count &&
               track->places.items[at].doing.place != count->doing.place)
            at++;
        if (at == track->places.count)
            VEC_PUSH(track->places, (struct headcount){.doing = count->doing});
        track->places.items[at].threads += count->threads;
    }
}

/* Returns whether its strain is full. */
static bool strain(struct detector *detector, const struct census *census, uint32_t kind,
                   double at_work)
{
    struct track *track = detector->tracks.items[kind];
    bool is_there = track->now[THREADS] > 0, stuck = is_there && is_stuck(detector, census, kind);
    /* Behind a slow disk, all run in the same few rounds. Those are no relief. */
    bool is_lull = track->strain > 0 && track->lull < LONGEST_LULL && !census->is_run &&
                   *census_cause(census, kind) && work_has_fallen(detector, 2);
    bool is_high = stuck || (is_there && is_crowded(detector, census, kind, at_work));
    track->lull = is_high ? 0 : track->lull + census->span;
    if (!is_high && !is_lull) {
        track->strain -= census->is_run ? FULL_STRAIN : 2 * census->span;
        if (track->strain <= 0)
            relax(track);
        return false;
    }
    if (!track->steps)
        track->onset = census->from;
    if (stuck && !census->is_run && !track->has_fired)
        track->onset = MIN(track->onset, track->still_since);
    track->strain =
        stuck || census->is_run ? FULL_STRAIN : MIN(track->strain + census->span, FULL_STRAIN);
    track->has_fired |= track->strain == FULL_STRAIN;
    note_places(track, census, kind);
    return track->strain == FULL_STRAIN;
}

/* The kind with the most thread time beyond the usual leads; but one with a known cause goes first.
 */
static void describe(struct detector *detector, const struct census *census, uint32_t kind)
{
    const struct track *track = detector->tracks.items[kind];
    struct departure *departure = &detector->departure;
    double usual = can_tell_usual(detector) ? track->usual[THREADS].median : -1;
    double weight = (track->threads - (double)track->steps * MAX(usual, 0)) *
                    (*census_cause(census, kind) ? 4 : 1);
    departure->began = MAX(MIN(departure->began, track->onset), detector->calm_since);
    departure->ended = census->to;
    if (weight < detector->weight)
        return;
    detector->weight = weight;
    departure->doing = (struct doing){kind, 0};
    departure->threads = track->threads / (double)track->steps;
    departure->usual = usual;
    VEC_FOR (place, track->places)
        if (2 * place->threads > track->threads) {
            departure->doing = place->doing;
            departure->all_in_place = place->threads >= 0.95 * track->threads;
        }
}

/* A server that does more work than before has a new load. One whose threads only wait has not. */
static bool is_new_load(const struct detector *detector, const struct census *census)
{
    const struct departure *departure = &detector->departure;
    double usual = detector->tracks.items[KIND_RUNNING]->usual[THREADS].median;
    return departure->ended - departure->began >= LONGEST_RISE &&
           detector->steps >= LONGEST_RISE_STEPS &&
           (!*census_cause(census, departure->doing.kind) ||
            detector->running / (double)detector->steps >= 2 * usual + 0.5);
}

void detector_interrupt(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        relax(*track);
    detector->is_departing = false;
    detector->calm_since = 0;
}

bool detector_sees_gap(const struct detector *detector, int64_t time)
{
    return time - detector->last_time > LONGEST_GAP;
}

bool detector_take(struct detector *detector, const struct census *census)
{
    read_census(detector, census);
    if (!detector->calm_since)
        detector->calm_since = census->from;
    detector->last_time = census->to;
    double at_work = 0;
    for (uint32_t kind = KIND_RUNNING; kind < detector->tracks.count; kind++)
        if (kind == KIND_RUNNING || *census_cause(census, kind))
            at_work += detector->tracks.items[kind]->usual[THREADS].median;

    bool goes_on = false;
    for (uint32_t kind = KIND_RUNNING; kind < detector->tracks.count; kind++) {
        if (strain(detector, census, kind, at_work)) {
            if (!detector->is_departing) {
                detector->departure = (struct departure){.began = INT64_MAX};
                detector->is_departing = true;
                detector->weight = detector->running = 0;
                detector->steps = 0;
                detector->has_held_block = false;
                drop_block(detector);
            }
            describe(detector, census, kind);
        }
        goes_on |= detector->tracks.items[kind]->has_fired;
    }
    if (goes_on) {
        detector->steps++;
        detector->running += detector->tracks.items[KIND_RUNNING]->now[THREADS];
    } else {
        if (detector->is_departing)
            detector->calm_since = detector->departure.ended + 1;
        detector->is_departing = false;
        learn(detector, census, !census->is_run);
    }
    if (goes_on && is_new_load(detector, census)) {
        detector_interrupt(detector);
        detector->departure.became_usual = true;
        detector->blocks = 0;
        detector->is_primed = false;
    }
    return detector->is_departing;
}

bool detector_prime(struct detector *detector, const struct census *census)
{
    read_census(detector, census);
    learn(detector, census, false);
    return detector->blocks < USUAL_MEMORY;
}

void detector_end_priming(struct detector *detector)
{
    VEC_FOR (track, detector->tracks) {
        usual_drop_outliers(&(*track)->usual[THREADS], detector->blocks, 0.5, 1);
        usual_drop_outliers(&(*track)->usual[STILL], detector->blocks, 0.25, 0.25);
    }
    drop_block(detector);
    detector->is_primed = true;
}
