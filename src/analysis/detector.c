#include "analysis/detector.h"

#include <stdlib.h>

/* A rise in work is taken as a new load once it has lasted for so long, and so many steps. */
#define LONGEST_RISE (600 * SECOND / MICROSECOND)
#define LONGEST_BREAK (30 * SECOND / MICROSECOND) /* of a leader */
#define LONGEST_GAP (900 * SECOND / MICROSECOND)
/* During a departure, a block is learnt only if the rest of the server does so much of its usual
 * work. */
#define UNHARMED_SHARE 0.75
enum { LONGEST_RISE_STEPS = 60, FEWEST_BLOCKS = 4 };

/* Idle threads are not counted, so their track has the use of CPUs instead. */
enum { WORK = KIND_IDLE };

void detector_deinit(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        track_destroy(*track);
    free((void *)detector->tracks.items);
    free(detector->departures.items);
}

/* A kind that is new has had no threads in all the blocks so far. */
static void add_track(struct detector *detector)
{
    struct track *track = xcalloc(1, sizeof(*track));
    track->kind = (uint32_t)detector->tracks.count;
    VEC_PUSH(detector->tracks, track);
    track->blocks = detector->tracks.items[WORK]->blocks;
    track->knows_usual = detector->tracks.items[WORK]->knows_usual;
}

static void read_census(struct detector *detector, const struct census *census)
{
    while (detector->tracks.count < census->kinds.count)
        add_track(detector);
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

static bool is_work(const struct track *track, const struct census *census)
{
    return track->kind == KIND_RUNNING || *census_cause(census, track->kind);
}

static void drop_block(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        (*track)->block[THREADS] = (*track)->block[STILL] = 0;
    detector->block_span = 0;
    detector->block_steps = 0;
}

/* Returns whether the block is full. */
static bool fill_block(struct detector *detector, const struct census *census)
{
    VEC_FOR (track, detector->tracks)
        for (size_t i = 0; i < MEASURES; i++)
            (*track)->block[i] += (*track)->now[i];
    if (!detector->learning_since)
        detector->learning_since = census->from;
    detector->block_steps++;
    detector->block_span += census->span;
    return census->is_run || detector->block_span >= SECOND;
}

static void learn_block(struct detector *detector, bool holds_back)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        bool learns = (!holds_back || detector->has_held_block) && !track_has_risen(track);
        track->blocks += learns;
        track->knows_usual |= track->blocks >= FEWEST_BLOCKS;
        for (size_t i = 0; i < MEASURES; i++) {
            double mean = track->block[i] / (double)detector->block_steps;
            if (learns)
                usual_add(&track->usual[i], track->blocks, holds_back ? track->held[i] : mean);
            track->held[i] = mean;
        }
    }
    detector->has_held_block = holds_back;
    drop_block(detector);
}

/* Beside a wait that stands for days, the load comes and goes as ever, and must be followed. But a
 * server that is held up, or has more to do, shows nothing that is usual. */
static bool works_as_ever(const struct detector *detector, const struct census *census)
{
    double threads = 0, usual = 0;
    VEC_FOR (track, detector->tracks)
        if (is_work(*track, census) && !track_has_risen(*track)) {
            threads += (*track)->block[THREADS] / (double)detector->block_steps;
            usual += (*track)->usual[THREADS].median;
        }
    return !track_has_risen(detector->tracks.items[KIND_RUNNING]) &&
           (!detector->tracks.items[WORK]->knows_usual || threads > UNHARMED_SHARE * usual);
}

static void learn(struct detector *detector, const struct census *census, bool is_departing)
{
    if (!fill_block(detector, census))
        return;
    if (is_departing && !works_as_ever(detector, census)) {
        drop_block(detector);
        return;
    }
    VEC_FOR (departure, detector->departures)
        departure->is_only_past |= !detector->tracks.items[WORK]->knows_usual;
    learn_block(detector, !census->is_run);
}

/* Of the kinds that have not risen. */
static void forget_usual(struct detector *detector)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        if (track_has_risen(track))
            continue;
        memset(track->usual, 0, sizeof(track->usual));
        track->blocks = 0;
        track->knows_usual = false;
    }
    detector->learning_since = 0;
    detector->has_held_block = false;
    drop_block(detector);
}

/* Rounds that are far apart take long to be enough to judge by, but soon show what came before. */
static bool can_tell_usual(const struct detector *detector, const struct track *track)
{
    return track->knows_usual ||
           (track->blocks && track->rises[0].onset - detector->learning_since >=
                                 (FEWEST_BLOCKS + 1) * SECOND / MICROSECOND);
}

static struct departure *find_departure(const struct detector *detector, uint64_t number)
{
    VEC_FOR (departure, detector->departures)
        if (departure->number == number)
            return departure;
    return NULL;
}

/* Under a new load, waits that are near their thresholds come and go. Only the first time is news.
 */
static bool comes_with_load(const struct rise *load, const struct census *census,
                            const struct track *track, const struct rise *rise)
{
    return load->has_fired && rise->last_full >= load->onset && !track_is_stuck(track, census) &&
           track->now[THREADS] < 2 * rise->last_threads;
}

/* A rise that is back after a short break is in the same one as before. */
static struct departure *departure_for(struct detector *detector, const struct census *census,
                                       const struct track *track, const struct rise *rise)
{
    struct departure *own = find_departure(detector, rise->departure);
    if (own && (own->leader == rise || rise->onset - rise->last_full <= STALL_TOGETHER))
        return own;
    const struct rise *load = detector->tracks.items[KIND_RUNNING]->rises;
    own = find_departure(detector, load->departure);
    if (own && comes_with_load(load, census, track, rise))
        return own;
    VEC_FOR (other, detector->departures)
        if (llabs(rise->onset - other->began) <= STALL_TOGETHER && !other->became_usual &&
            (rise == track->rises || rise[-1].departure != other->number))
            return other;
    VEC_PUSH(detector->departures,
             (struct departure){.number = ++detector->last_number,
                                .began = INT64_MAX,
                                .leader = rise,
                                .usual_running =
                                    detector->tracks.items[KIND_RUNNING]->usual[THREADS].median});
    return &detector->departures.items[detector->departures.count - 1];
}

/* The rise with the most thread time beyond the usual leads; but one with a known cause goes first.
 */
static void describe(struct detector *detector, const struct census *census,
                     const struct track *track, struct rise *rise)
{
    struct departure *departure = departure_for(detector, census, track, rise);
    rise->departure = departure->number;
    rise->last_full = census->to;
    rise->last_threads = rise->threads / (double)MAX(rise->steps, 1);
    double usual = can_tell_usual(detector, track) ? track->usual[THREADS].median : -1;
    double weight = (rise->threads - (double)rise->steps * MAX(usual, 0)) *
                    (*census_cause(census, track->kind) ? 4 : 1);
    departure->began = MAX(MIN(departure->began, rise->onset), detector->first_time);
    bool leads = weight >= departure->weight || !departure->doing.kind;
    if (leads || departure->leader == rise)
        departure->ended = census->to;
    if (!leads)
        return;
    departure->leader = rise;
    departure->weight = weight;
    departure->doing = (struct doing){track->kind, 0};
    departure->threads = rise->last_threads;
    departure->usual = usual;
    VEC_FOR (place, rise->places)
        if (2 * place->threads > rise->threads) {
            departure->doing = place->doing;
            departure->all_in_place = place->threads >= 0.95 * rise->threads;
        }
}

static void judge_tracks(struct detector *detector, const struct census *census)
{
    const struct track *work = detector->tracks.items[WORK];
    struct outlook outlook = {0, work->now[THREADS], work->usual[THREADS].median};
    VEC_FOR (track, detector->tracks)
        if (is_work(*track, census))
            outlook.at_work += (*track)->usual[THREADS].median;

    for (uint32_t kind = KIND_RUNNING; kind < detector->tracks.count; kind++) {
        struct track *track = detector->tracks.items[kind];
        if (track_judge(track, census, &outlook)) {
            detector->has_held_block = false;
            drop_block(detector);
        }
        for (struct rise *rise = track->rises; rise < track->rises + MOST_RISES && rise->has_fired;
             rise++) {
            if (rise->is_full)
                describe(detector, census, track, rise);
            struct departure *departure = find_departure(detector, rise->departure);
            if (departure)
                departure->has_rises = true;
        }
    }
}

/* A server that does more work than before has a new load. One whose threads only wait has not. */
static bool is_new_load(const struct detector *detector, const struct census *census,
                        const struct departure *departure)
{
    uint32_t kind = departure->doing.kind;
    return departure->ended - departure->began >= LONGEST_RISE &&
           departure->steps >= LONGEST_RISE_STEPS &&
           (!*census_cause(census, kind) ||
            (departure->running / (double)departure->steps >= 2 * departure->usual_running + 0.5 &&
             !track_is_stuck(detector->tracks.items[kind], census)));
}

static void take_as_usual(struct detector *detector, struct departure *departure)
{
    departure->became_usual = true;
    VEC_FOR (track, detector->tracks)
        for (size_t height = 0; height < MOST_RISES; height++) {
            struct rise *rise = &(*track)->rises[height];
            if (rise->departure != departure->number)
                continue;
            rise->departure = 0;
            if (height && rise->has_fired)
                rise[-1].level = rise->level;
            track_relax(*track, height);
        }
    forget_usual(detector);
}

/* Returns whether it goes on. Rises that outlast its leader for long make a departure of their own.
 */
static bool carry_on(struct detector *detector, const struct census *census,
                     struct departure *departure)
{
    const struct rise *leader = departure->leader;
    bool is_led = leader->has_fired && leader->departure == departure->number;
    int64_t patience =
        MIN(MAX((departure->ended - departure->began) / 8, STALL_TOGETHER), LONGEST_BREAK);
    departure->is_over =
        !departure->has_rises || (!is_led && census->from - departure->ended > patience);
    if (departure->is_over) {
        if (departure->is_only_past)
            forget_usual(detector);
        return false;
    }
    departure->steps++;
    departure->running += detector->tracks.items[KIND_RUNNING]->now[THREADS];
    if (is_new_load(detector, census, departure))
        take_as_usual(detector, departure);
    return true;
}

static void drop_ended(struct detector *detector)
{
    size_t kept = 0;
    VEC_FOR (departure, detector->departures) {
        departure->has_rises = false;
        if (!departure->is_over)
            detector->departures.items[kept++] = *departure;
    }
    detector->departures.count = kept;
}

void detector_interrupt(struct detector *detector)
{
    drop_ended(detector);
    VEC_FOR (track, detector->tracks)
        track_relax(*track, 0);
    VEC_FOR (departure, detector->departures) {
        departure->is_over = true;
        if (departure->is_only_past)
            forget_usual(detector);
    }
    if (detector->departures.count) {
        detector->has_held_block = false;
        drop_block(detector);
    }
    detector->first_time = 0;
}

int64_t detector_suspicion(const struct detector *detector)
{
    int64_t since = INT64_MAX;
    VEC_FOR (track, detector->tracks)
        since = MIN(since, track_suspicion(*track));
    return since;
}

bool detector_sees_gap(const struct detector *detector, int64_t time)
{
    return time - detector->last_time > LONGEST_GAP;
}

bool detector_take(struct detector *detector, const struct census *census)
{
    drop_ended(detector);
    read_census(detector, census);
    if (!detector->first_time)
        detector->first_time = census->from;
    detector->last_time = census->to;
    judge_tracks(detector, census);
    bool is_departing = false;
    VEC_FOR (departure, detector->departures)
        is_departing |= carry_on(detector, census, departure);
    learn(detector, census, is_departing);
    return is_departing;
}

bool detector_prime(struct detector *detector, const struct census *census)
{
    read_census(detector, census);
    if (fill_block(detector, census))
        learn_block(detector, false);
    return detector->tracks.items[WORK]->blocks < USUAL_MEMORY;
}

void detector_end_priming(struct detector *detector)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        usual_drop_outliers(&track->usual[THREADS], track->blocks, 0.5, 1);
        usual_drop_outliers(&track->usual[STILL], track->blocks, 0.25, 0.25);
        track->knows_usual = track->blocks > 0;
    }
    drop_block(detector);
}
