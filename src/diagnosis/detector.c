#include "diagnosis/detector.h"

#include "activity/judge.h"

#include <stdlib.h>

/* A sudden rise in work looks like a stall, but must not be one for ever. It is taken as the new
 * usual once it has lasted for so long and for so many steps, if it has no known cause, or if the
 * running threads have grown by that factor and that number. */
#define LONGEST_RISE (600 * SECOND / MICROSECOND)
#define LONGEST_RISE_STEPS 60
#define NEW_LOAD_FACTOR 2
#define NEW_LOAD_THREADS 0.5
/* A departure outlasts its leader by one part in so many of its length, but by no more than this.
 */
#define BREAK_ONE_IN 8
#define LONGEST_BREAK (30 * SECOND / MICROSECOND)
/* Steps that are further apart than this say nothing of the time between them. */
#define LONGEST_GAP (900 * SECOND / MICROSECOND)
/* During a departure, a block is learnt only if the rest of the server does so much of its usual
 * work. */
#define UNHARMED_SHARE 0.75
/* A known cause says more than a bare number of threads, so its rise weighs so many times more. */
#define CAUSE_WEIGHT 4
/* With this share of its threads in one function, a departure is said to be in that function. */
#define ALL_IN_PLACE_SHARE 0.95
/* It takes so many blocks for a median that one odd block does not move. */
enum { FEWEST_BLOCKS = 4 };

/* Idle threads are not counted, so their track follows the use of CPUs instead. */
static struct track *work_track(const struct detector *detector)
{
    return detector->tracks.items[KIND_IDLE];
}

void detector_deinit(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        track_destroy(*track);
    free((void *)detector->tracks.items);
    free(detector->departures.items);
}

/* A kind that is new has had no threads in all the blocks so far. */
static void add_track(struct detector *detector, const struct thread_counter *counter)
{
    struct track *track = xcalloc(1, sizeof(*track));
    track->kind = (uint32_t)detector->tracks.count;
    track->load.may_be_background = counter_is_of_disk(counter, track->kind);
    track->load.class = track->kind == KIND_IDLE               ? CLASS_IDLE
                        : track->kind == KIND_RUNNING          ? CLASS_RUNNING
                        : *counter_cause(counter, track->kind) ? CLASS_KNOWN_CAUSE
                                                               : CLASS_UNKNOWN_CAUSE;
    VEC_PUSH(detector->tracks, track);
    track->blocks = work_track(detector)->blocks;
    track->load.knows_usual = work_track(detector)->load.knows_usual;
}

static bool is_work(const struct track *track)
{
    return track->load.class == CLASS_RUNNING || track->load.class == CLASS_KNOWN_CAUSE;
}

static bool is_stuck(const struct detector *detector, const struct track *track)
{
    return stall_unusual(&track->load, &detector->server) == HELD_UP_STUCK;
}

static void read_counts(struct detector *detector, const struct thread_counter *counter)
{
    while (detector->tracks.count < counter->kinds.count)
        add_track(detector, counter);
    VEC_FOR (track, detector->tracks) {
        (*track)->load.now[THREADS] = (*track)->load.now[STILL] = 0;
        (*track)->still_since = 0;
    }
    VEC_FOR (count, counter->counts) {
        struct track *track = detector->tracks.items[count->category.kind];
        track->load.now[THREADS] += count->threads;
        track->load.now[STILL] += count->still;
        track->still_since = MAX(track->still_since, count->still_since);
    }
    struct track *work = work_track(detector);
    work->load.now[THREADS] = counter->cpus < 0 ? work->load.usual[THREADS].median : counter->cpus;
    detector->server =
        (struct server_load){.threads = counter->is_event_loop ? 1 : counter->threads,
                             .cpus = work->load.now[THREADS],
                             .usual_cpus = work->load.usual[THREADS].median,
                             .is_run = counter->is_run,
                             .run_length = counter->to - counter->from};
    VEC_FOR (track, detector->tracks)
        if (is_work(*track))
            detector->server.usual_at_work += (*track)->load.usual[THREADS].median;
}

static void drop_block(struct detector *detector)
{
    VEC_FOR (track, detector->tracks)
        (*track)->block[THREADS] = (*track)->block[STILL] = 0;
    detector->block_span = 0;
    detector->block_steps = 0;
}

/* Returns whether the block is full. */
static bool fill_block(struct detector *detector, const struct thread_counter *counter)
{
    VEC_FOR (track, detector->tracks)
        for (size_t i = 0; i < MEASURES; i++)
            (*track)->block[i] += (*track)->load.now[i];
    if (!detector->learning_since)
        detector->learning_since = counter->from;
    detector->block_steps++;
    detector->block_span += counter->span;
    return counter->is_run || detector->block_span >= SECOND;
}

static void learn_block(struct detector *detector, bool holds_back)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        bool learns = (!holds_back || detector->has_held_block) && !track_has_risen(track);
        track->blocks += learns;
        track->load.knows_usual |= track->blocks >= FEWEST_BLOCKS;
        for (size_t i = 0; i < MEASURES; i++) {
            double mean = track->block[i] / (double)detector->block_steps;
            if (learns)
                usual_add(&track->load.usual[i], track->blocks, holds_back ? track->held[i] : mean);
            track->held[i] = mean;
        }
    }
    detector->has_held_block = holds_back;
    drop_block(detector);
}

/* While two sessions wait for days, the rest of the load changes as ever, and must be learnt. But
 * nothing can be learnt from a server that does less work than usual, or far more. */
static bool works_as_usual(const struct detector *detector)
{
    double threads = 0, usual = 0;
    VEC_FOR (track, detector->tracks)
        if (is_work(*track) && !track_has_risen(*track)) {
            threads += (*track)->block[THREADS] / (double)detector->block_steps;
            usual += (*track)->load.usual[THREADS].median;
        }
    return !track_has_risen(detector->tracks.items[KIND_RUNNING]) &&
           (!work_track(detector)->load.knows_usual || threads > UNHARMED_SHARE * usual);
}

static void learn(struct detector *detector, const struct thread_counter *counter,
                  bool is_departing)
{
    if (!fill_block(detector, counter))
        return;
    if (is_departing && !works_as_usual(detector)) {
        drop_block(detector);
        return;
    }
    VEC_FOR (departure, detector->departures)
        departure->is_all_that_is_known |= !work_track(detector)->load.knows_usual;
    learn_block(detector, !counter->is_run);
}

/* Forgets what is usual for the kinds that have not risen. */
static void forget_usual(struct detector *detector)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        if (track_has_risen(track))
            continue;
        memset(track->load.usual, 0, sizeof(track->load.usual));
        track->blocks = 0;
        track->load.knows_usual = false;
    }
    detector->learning_since = 0;
    detector->has_held_block = false;
    drop_block(detector);
}

/* Rounds that are far apart take long to fill enough blocks to judge by. But once they have covered
 * as much time, their usual is good enough to be shown. */
static bool can_tell_usual(const struct detector *detector, const struct track *track)
{
    return track->load.knows_usual ||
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

/* Under a new load, a kind of wait that is near its threshold rises again and again. Only its first
 * rise is a departure of its own, unless it doubles or gets stuck. */
static bool comes_with_load(const struct detector *detector, const struct rise *load,
                            const struct track *track, const struct rise *rise)
{
    return load->is_confirmed && rise->last_full >= load->onset && !is_stuck(detector, track) &&
           track->load.now[THREADS] < 2 * rise->last_threads;
}

/* Finds the departure that a rise is a part of, or adds one. A rise that is back after a short
 * break is in the same departure as before. */
static struct departure *departure_for(struct detector *detector, const struct track *track,
                                       const struct rise *rise)
{
    struct departure *own = find_departure(detector, rise->departure);
    if (own && (own->leader == rise || rise->onset - rise->last_full <= STALL_TOGETHER))
        return own;
    const struct rise *load = detector->tracks.items[KIND_RUNNING]->rises;
    own = find_departure(detector, load->departure);
    if (own && comes_with_load(detector, load, track, rise))
        return own;
    VEC_FOR (other, detector->departures)
        if (llabs(rise->onset - other->began) <= STALL_TOGETHER && !other->became_usual &&
            (rise == track->rises || rise[-1].departure != other->number))
            return other;
    VEC_PUSH(
        detector->departures,
        (struct departure){.number = ++detector->last_number,
                           .began = INT64_MAX,
                           .leader = rise,
                           .usual_running =
                               detector->tracks.items[KIND_RUNNING]->load.usual[THREADS].median});
    return &detector->departures.items[detector->departures.count - 1];
}

/* Of the rises in a departure, the one with the most thread time beyond the usual is the leader,
 * whose figures the departure shows. */
static void join_departure(struct detector *detector, const struct thread_counter *counter,
                           const struct track *track, struct rise *rise)
{
    struct departure *departure = departure_for(detector, track, rise);
    rise->departure = departure->number;
    rise->last_full = counter->to;
    rise->last_threads = rise->threads / (double)MAX(rise->steps, 1);
    double usual = can_tell_usual(detector, track) ? track->load.usual[THREADS].median : -1;
    double weight = (rise->threads - (double)rise->steps * MAX(usual, 0)) *
                    (track->load.class == CLASS_KNOWN_CAUSE ? CAUSE_WEIGHT : 1);
    departure->began = MAX(MIN(departure->began, rise->onset), detector->first_time);
    bool leads = weight >= departure->weight || !departure->category.kind;
    if (leads || departure->leader == rise)
        departure->ended = counter->to;
    if (!leads)
        return;
    departure->leader = rise;
    departure->weight = weight;
    departure->category = (struct category){track->kind, 0};
    departure->threads = rise->last_threads;
    departure->usual = usual;
    VEC_FOR (other, counter->counts)
        if (other->still > 0 &&
            activity_cause_follows(counter_cause(counter, track->kind),
                                   counter_cause(counter, other->category.kind)))
            departure->behind = other->category.kind;
    VEC_FOR (place, rise->places)
        if (2 * place->threads > rise->threads) {
            departure->category = place->category;
            departure->all_in_place = place->threads >= ALL_IN_PLACE_SHARE * rise->threads;
        }
}

static void judge_tracks(struct detector *detector, const struct thread_counter *counter)
{
    for (uint32_t kind = KIND_RUNNING; kind < detector->tracks.count; kind++) {
        struct track *track = detector->tracks.items[kind];
        if (track_judge(track, counter, &detector->server)) {
            detector->has_held_block = false;
            drop_block(detector);
        }
        for (struct rise *rise = track->rises;
             rise < track->rises + MOST_RISES && rise->is_confirmed; rise++) {
            if (rise->is_full)
                join_departure(detector, counter, track, rise);
            struct departure *departure = find_departure(detector, rise->departure);
            if (departure)
                departure->has_rises = true;
        }
    }
}

/* A server that does more work than before has a new load. One whose threads only wait has not. */
static bool is_new_load(const struct detector *detector, const struct departure *departure)
{
    const struct track *track = detector->tracks.items[departure->category.kind];
    return departure->ended - departure->began >= LONGEST_RISE &&
           departure->steps >= LONGEST_RISE_STEPS &&
           (track->load.class != CLASS_KNOWN_CAUSE ||
            (departure->running / (double)departure->steps >=
                 NEW_LOAD_FACTOR * departure->usual_running + NEW_LOAD_THREADS &&
             !is_stuck(detector, track)));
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
            if (height && rise->is_confirmed)
                rise[-1].level = rise->level;
            track_end_rises(*track, height);
        }
    forget_usual(detector);
}

/* Returns whether the departure goes on. Rises that outlast its leader for long will make a
 * departure of their own. */
static bool carry_on(struct detector *detector, const struct thread_counter *counter,
                     struct departure *departure)
{
    const struct rise *leader = departure->leader;
    bool is_led = leader->is_confirmed && leader->departure == departure->number;
    int64_t longest_break = MIN(
        MAX((departure->ended - departure->began) / BREAK_ONE_IN, STALL_TOGETHER), LONGEST_BREAK);
    departure->is_over =
        !departure->has_rises || (!is_led && counter->from - departure->ended > longest_break);
    if (departure->is_over) {
        if (departure->is_all_that_is_known)
            forget_usual(detector);
        return false;
    }
    departure->steps++;
    departure->running += detector->tracks.items[KIND_RUNNING]->load.now[THREADS];
    if (is_new_load(detector, departure))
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
        track_end_rises(*track, 0);
    VEC_FOR (departure, detector->departures) {
        departure->is_over = true;
        if (departure->is_all_that_is_known)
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

bool detector_take(struct detector *detector, const struct thread_counter *counter)
{
    drop_ended(detector);
    read_counts(detector, counter);
    if (!detector->first_time)
        detector->first_time = counter->from;
    detector->last_time = counter->to;
    judge_tracks(detector, counter);
    bool is_departing = false;
    VEC_FOR (departure, detector->departures)
        is_departing |= carry_on(detector, counter, departure);
    learn(detector, counter, is_departing);
    return is_departing;
}

bool detector_prime(struct detector *detector, const struct thread_counter *counter)
{
    read_counts(detector, counter);
    if (fill_block(detector, counter))
        learn_block(detector, false);
    return work_track(detector)->blocks < USUAL_MEMORY;
}

/* The first steps may have had stalls in them, which must not become the usual. So the median
 * stands in for any number of threads that is far above it, and the lower quartile for those that
 * stand still. */
void detector_end_priming(struct detector *detector)
{
    VEC_FOR (place, detector->tracks) {
        struct track *track = *place;
        usual_drop_outliers(&track->load.usual[THREADS], track->blocks, 0.5, 1);
        usual_drop_outliers(&track->load.usual[STILL], track->blocks, 0.25, 0.25);
        track->load.knows_usual = track->blocks > 0;
    }
    drop_block(detector);
}
