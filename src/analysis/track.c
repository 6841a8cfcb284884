#include "analysis/track.h"

#include <stdlib.h>

#define FULL_STRAIN SECOND
#define LONGEST_LULL (150 * MILLISECOND)
/* Threads that are stuck have shown it by then. */
#define LONGEST_BREWING (2 * CENSUS_STILL_TIME)
#define LEAST_WORK 0.2 /* CPUs */
/* A higher rise needs so many more threads, and so many times the level more. */
#define LEAST_SURGE 3
#define SURGE_FACTOR 1.5
enum { MANY_THREADS = 8, ROUNDS_IN_BLOCK = 10 };

void track_destroy(struct track *track)
{
    for (size_t height = 0; height < MOST_RISES; height++)
        free(track->rises[height].places.items);
    free(track);
}

void track_relax(struct track *track, size_t height)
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

bool track_has_risen(const struct track *track)
{
    return track->rises[0].has_fired;
}

static bool has_cause(const struct track *track, const struct census *census)
{
    return *census_cause(census, track->kind) != '\0';
}

/* Among many threads, one that waits is no stall. A run's mean hides how high a short one went. */
static double least_rise(const struct census *census)
{
    return (census->threads >= MANY_THREADS ? 1.5 : 0.75) * (census->is_run ? 2.0 / 3 : 1);
}

static double least_share(const struct census *census, const struct outlook *outlook)
{
    return census->is_run ? 0 : outlook->at_work / 3;
}

static bool exceeds(const struct usual *usual, double now, double least, double factor)
{
    return now - usual->median >= MAX(MAX(least, factor * usual->median), 3 * usual->spread);
}

/* Clients that mostly wait even on a good day can hardly wait more. What shows is the lost work. */
static bool work_has_fallen(const struct outlook *outlook, double factor)
{
    return outlook->usual_cpus >= LEAST_WORK && factor * outlook->cpus <= outlook->usual_cpus;
}

/* Far more threads do that than usual. A wait with no known cause may be mere idling. */
static bool is_crowded(const struct track *track, const struct census *census,
                       const struct outlook *outlook)
{
    const struct usual *usual = &track->usual[THREADS];
    double now = track->now[THREADS], least = least_rise(census);
    double share = least_share(census, outlook);
    if (!track->knows_usual)
        return false;
    if (track->kind == KIND_RUNNING)
        return exceeds(usual, now, census->threads >= MANY_THREADS ? 3 : 0.75, 1.5);
    if (has_cause(track, census))
        return exceeds(usual, now, MAX(least, share), 0.75) ||
               (work_has_fallen(outlook, 3) && now >= MAX(least, usual->median));
    return exceeds(usual, now, MAX(2.5, share), 9);
}

/* Threads that stand still need not be many, and are a stall even with no past to compare. */
bool track_is_stuck(const struct track *track, const struct census *census)
{
    static const struct usual none;
    bool has_past = track->knows_usual;
    double least = least_rise(census);
    if (census->is_run && census->to > census->from)
        least *= MIN(1, 3.0 * SECOND / MICROSECOND / (double)(census->to - census->from));
    return has_cause(track, census) &&
           exceeds(has_past ? &track->usual[STILL] : &none, track->now[STILL], least, 1) &&
           (!has_past || track->now[THREADS] >= track->usual[THREADS].median + least / 2);
}

enum standing { LOW, CROWDED, STUCK };

static enum standing standing_above_usual(const struct track *track, const struct census *census,
                                          const struct outlook *outlook)
{
    return track->now[THREADS] <= 0             ? LOW
           : track_is_stuck(track, census)      ? STUCK
           : is_crowded(track, census, outlook) ? CROWDED
                                                : LOW;
}

/* A queue that grows evenly never gets so far above its own mean. */
static enum standing standing_above(const struct track *track, double base,
                                    const struct census *census, const struct outlook *outlook)
{
    double least = MAX(MAX(LEAST_SURGE, SURGE_FACTOR * base), 3 * track->usual[THREADS].spread);
    return has_cause(track, census) && track->now[STILL] - base >= least            ? STUCK
           : track->now[THREADS] - base >= MAX(least, least_share(census, outlook)) ? CROWDED
                                                                                    : LOW;
}

static void note_places(struct rise *rise, const struct track *track, const struct census *census)
{
    rise->steps++;
    rise->threads += track->now[THREADS];
    VEC_FOR (count, census->counts) {
        if (count->doing.kind != track->kind)
            continue;
        size_t at = 0;
        while (at < rise->places.count && rise->places.items[at].doing.place != count->doing.place)
            at++;
        if (at == rise->places.count)
            VEC_PUSH(rise->places, (struct headcount){.doing = count->doing});
        rise->places.items[at].threads += count->threads;
    }
}

/* The level is a mean over about as long as the usual. But when a crowd has gone and left a few
 * that stand still, it starts again from those. */
static void follow_level(struct rise *rise, const struct track *track, const struct census *census)
{
    double now = track->now[THREADS];
    if (track->now[STILL] >= now && now > 0 && (1 + SURGE_FACTOR) * now < rise->level)
        rise->level_steps = 0;
    uint64_t memory = census->is_run ? USUAL_MEMORY : USUAL_MEMORY * ROUNDS_IN_BLOCK;
    rise->level_steps = MIN(rise->level_steps + 1, memory);
    rise->level += (now - rise->level) / (double)rise->level_steps;
}

/* Returns whether the step counts for the rise. */
static bool strain(struct track *track, size_t height, enum standing standing,
                   const struct census *census, const struct outlook *outlook)
{
    struct rise *rise = &track->rises[height];
    /* Behind a slow disk, all run in the same few rounds. Those are no relief. */
    bool is_lull = !height && rise->strain > 0 && rise->lull < LONGEST_LULL && !census->is_run &&
                   has_cause(track, census) && work_has_fallen(outlook, 2);
    rise->lull = standing == LOW ? rise->lull + census->span : 0;
    rise->is_full = false;
    if (standing == LOW && !is_lull) {
        rise->strain = MAX(rise->strain - (census->is_run ? FULL_STRAIN : 2 * census->span), 0);
        if (!rise->strain)
            track_relax(track, height);
        return false;
    }
    if (!rise->steps)
        rise->onset = census->from;
    if (standing == STUCK && !census->is_run && !rise->has_fired)
        rise->onset =
            MAX(MIN(rise->onset, track->still_since), MIN(rise->last_full + 1, rise->onset));
    rise->strain = standing == STUCK || census->is_run
                       ? FULL_STRAIN
                       : MIN(rise->strain + census->span, FULL_STRAIN);
    rise->is_full = rise->strain == FULL_STRAIN;
    rise->has_fired |= rise->is_full;
    return true;
}

/* Until then, more threads are only the same stall filling up. */
static bool has_settled(const struct rise *rise, const struct census *census)
{
    return rise->has_fired && rise->level_steps >= 2 && census->from - rise->onset > STALL_TOGETHER;
}

static size_t count_fired(const struct track *track)
{
    size_t count = 0;
    while (count < MOST_RISES && track->rises[count].has_fired)
        count++;
    return count;
}

static void note_brewing(struct track *track, const struct census *census)
{
    size_t fired = count_fired(track);
    double least = fired ? track->rises[fired - 1].level + LEAST_SURGE
                         : track->usual[THREADS].median + least_rise(census) / 2;
    if (track->now[THREADS] < least || !has_cause(track, census)) {
        track->brewing = track->brewing_since = 0;
        return;
    }
    track->brewing += census->span;
    if (!track->brewing_since)
        track->brewing_since = census->from;
}

int64_t track_suspicion(const struct track *track)
{
    size_t fired = count_fired(track);
    int64_t since =
        track->brewing_since && track->brewing < LONGEST_BREWING ? track->brewing_since : INT64_MAX;
    return fired < MOST_RISES && track->rises[fired].strain ? MIN(since, track->rises[fired].onset)
                                                            : since;
}

bool track_judge(struct track *track, const struct census *census, const struct outlook *outlook)
{
    size_t fired = count_fired(track);
    struct rise *highest = NULL; /* of those that the step counts for */
    if (strain(track, 0, standing_above_usual(track, census, outlook), census, outlook))
        highest = track->rises;
    for (size_t height = 1; height < MOST_RISES; height++) {
        struct rise *rise = &track->rises[height], *below = rise - 1;
        if (!rise->steps && !has_settled(below, census))
            break;
        if (!rise->steps)
            rise->base = below->level;
        if (strain(track, height, standing_above(track, rise->base, census, outlook), census,
                   outlook))
            highest = rise;
        /* What has proved to be a rise of its own is no part of the level below. */
        if (rise->has_fired)
            below->level = rise->base;
    }
    if (highest) {
        note_places(highest, track, census);
        follow_level(highest, track, census);
        if (highest > track->rises && !highest->has_fired)
            follow_level(highest - 1, track, census);
    }
    note_brewing(track, census);
    return count_fired(track) != fired;
}
