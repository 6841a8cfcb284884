#include "diagnosis/track.h"

#include <stdlib.h>

/* A pause within a stall lasts for a round or two. */
#define LONGEST_PAUSE (150 * MILLISECOND)
/* Threads that are stuck have shown it by then. */
#define LONGEST_PENDING (2 * STALL_STILL_TIME)
/* A block is a second, which has so many rounds at the default interval of `pmp watch`. */
enum { ROUNDS_IN_BLOCK = 10 };

void track_destroy(struct track *track)
{
    for (size_t height = 0; height < MOST_RISES; height++)
        free(track->rises[height].places.items);
    free(track);
}

void track_end_rises(struct track *track, size_t height)
{
    for (struct rise *rise = track->rises + height; rise < track->rises + MOST_RISES && rise->steps;
         rise++) {
        rise->places.count = 0;
        *rise = (struct rise){.places = rise->places,
                              .last_full = rise->last_full,
                              .last_threads = rise->last_threads,
                              .departure = rise->departure};
    }
}

static void add_step(struct rise *rise, const struct track *track,
                     const struct thread_counter *counter)
{
    rise->steps++;
    rise->threads += track->load.now[THREADS];
    VEC_FOR (count, counter->counts)
        if (count->category.kind == track->kind)
            category_count_in(&rise->places, count->category)->threads += count->threads;
}

/* The level is a mean over about as long as the usual is. But when most waiters have gone and left
 * a few that are stuck, it starts again from those. */
static void follow_level(struct rise *rise, const struct track *track, bool is_run)
{
    if (stall_has_drained(&track->load, rise->level))
        rise->level_steps = 0;
    uint64_t memory = is_run ? USUAL_MEMORY : USUAL_MEMORY * ROUNDS_IN_BLOCK;
    rise->level_steps = MIN(rise->level_steps + 1, memory);
    rise->level += (track->load.now[THREADS] - rise->level) / (double)rise->level_steps;
}

/* Adds the step to the evidence for or against a rise. Returns whether it counts for the rise. */
static bool weigh_step(struct track *track, size_t height, const struct thread_counter *counter,
                       const struct server_load *server)
{
    struct rise *rise = &track->rises[height];
    enum hold_up hold_up = height ? stall_unusual_above(&track->load, server, rise->base)
                                  : stall_unusual(&track->load, server);
    bool is_pause = !height && rise->evidence > 0 && rise->low_time < LONGEST_PAUSE &&
                    stall_may_pause(&track->load, server);
    rise->low_time = hold_up == HELD_UP_NOT ? rise->low_time + counter->span : 0;
    rise->is_full = false;
    if (hold_up == HELD_UP_NOT && !is_pause) {
        rise->evidence = counter->is_run ? 0 : MAX(rise->evidence - 2 * counter->span, 0);
        if (!rise->evidence)
            track_end_rises(track, height);
        return false;
    }
    if (!rise->steps)
        rise->onset = counter->from;
    /* Stuck threads have been waiting for a while, though not from within the last rise. */
    if (hold_up == HELD_UP_STUCK && !counter->is_run && !rise->is_confirmed)
        rise->onset =
            MAX(MIN(rise->onset, track->still_since), MIN(rise->last_full + 1, rise->onset));
    rise->evidence = hold_up == HELD_UP_STUCK || counter->is_run
                         ? STALL_LEAST_TIME
                         : MIN(rise->evidence + counter->span, STALL_LEAST_TIME);
    rise->is_full = rise->evidence == STALL_LEAST_TIME;
    rise->is_confirmed |= rise->is_full;
    return true;
}

/* Until a rise has settled, more threads are only the same stall filling up. */
static bool has_settled(const struct rise *rise, int64_t now)
{
    return rise->is_confirmed && rise->level_steps >= 2 && now - rise->onset > STALL_TOGETHER;
}

static size_t count_confirmed(const struct track *track)
{
    size_t count = 0;
    while (count < MOST_RISES && track->rises[count].is_confirmed)
        count++;
    return count;
}

int64_t track_suspicion(const struct track *track)
{
    size_t next = count_confirmed(track);
    int64_t since =
        track->pending_since && track->pending < LONGEST_PENDING ? track->pending_since : INT64_MAX;
    return next < MOST_RISES && track->rises[next].evidence ? MIN(since, track->rises[next].onset)
                                                            : since;
}

bool track_judge(struct track *track, const struct thread_counter *counter,
                 const struct server_load *server)
{
    size_t before = count_confirmed(track);
    /* This is the highest of the rises that the step counts for. */
    struct rise *highest = weigh_step(track, 0, counter, server) ? track->rises : NULL;
    for (size_t height = 1; height < MOST_RISES; height++) {
        struct rise *rise = &track->rises[height], *below = rise - 1;
        if (!rise->steps && !has_settled(below, counter->from))
            break;
        if (!rise->steps)
            rise->base = below->level;
        if (weigh_step(track, height, counter, server))
            highest = rise;
        /* What has proved to be a rise of its own is no part of the level below. */
        if (rise->is_confirmed)
            below->level = rise->base;
    }
    if (highest) {
        add_step(highest, track, counter);
        follow_level(highest, track, counter->is_run);
        if (highest > track->rises && !highest->is_confirmed)
            follow_level(highest - 1, track, counter->is_run);
    }
    size_t after = count_confirmed(track);
    if (stall_may_begin(&track->load, server, after ? track->rises[after - 1].level : 0)) {
        track->pending += counter->span;
        track->pending_since = track->pending_since ? track->pending_since : counter->from;
    } else {
        track->pending = track->pending_since = 0;
    }
    return after != before;
}
