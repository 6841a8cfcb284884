#include "watch/episode.h"

#include "util/clock.h"

#include <stdlib.h>

/* Periods of one cause that are closer than this are one stall. */
#define CLOSE WALL_SECOND
#define LONGEST_PIECE (60 * WALL_SECOND)
#define OLD_NEWS (5 * LONGEST_PIECE)

bool allowance_take(struct allowance *allowance, int64_t now, double amount, double reserve)
{
    double regained =
        (double)MAX(now - allowance->time, 0) / SECOND * MICROSECOND * allowance->per_second;
    allowance->spent = MAX(allowance->spent - regained, 0);
    allowance->time = now;
    if (allowance->spent + MIN(amount, 1) > allowance->size - reserve)
        return false;
    allowance->spent += amount;
    return true;
}

void episode_deinit(struct episode *episode)
{
    profile_destroy(episode->notes);
    free(episode->stalls.items);
}

static struct incident *incident_of(const struct episode *episode, const struct stall *stall)
{
    return &episode->notes->incidents.items[stall - episode->stalls.items];
}

static const char *reason_of(const struct episode *episode, const struct stall *stall)
{
    return profile_string(episode->notes, incident_of(episode, stall)->reason);
}

static struct stall *add_stall(struct episode *episode, const struct stall *stall, int64_t began,
                               const char *reason)
{
    if (!episode->notes)
        episode->notes = profile_create(false);
    uint32_t string = profile_add_string(episode->notes, reason);
    VEC_PUSH(episode->notes->incidents,
             (struct incident){.began = began, .ended = began, .reason = string});
    VEC_PUSH(episode->stalls, *stall);
    return &episode->stalls.items[episode->stalls.count - 1];
}

static void remark_on(struct episode *episode, const struct stall *stall, const char *remark)
{
    AUTO_FREE char *reason = xasprintf("%s; %s", reason_of(episode, stall), remark);
    incident_of(episode, stall)->reason = profile_add_string(episode->notes, reason);
}

void episode_begin_round(struct episode *episode, int64_t now)
{
    VEC_FOR (stall, episode->stalls) {
        struct incident *incident = incident_of(episode, stall);
        /* A piece has a round, even if its stall proves to have just ended. */
        if (stall->is_continued && incident->ended == incident->began)
            incident->ended = MAX(incident->ended, now);
        stall->is_on = false;
    }
}

/* It is the same alarm, or that is back after a short break. */
static bool continues(const struct stall *stall, const struct alarm *alarm)
{
    int64_t until = stall->held_until[alarm->condition];
    bool is_close = until && alarm->began <= until + CLOSE;
    if (!alarm->departure)
        return is_close;
    return alarm->departure == stall->departure ||
           (is_close && alarm->began > until && alarm->kind == stall->kind);
}

/* Another condition has seen the same thing. */
static bool began_with(const struct stall *stall, const struct alarm *alarm)
{
    return !stall->is_event && !stall->held_until[alarm->condition] &&
           llabs(alarm->began - stall->origin) <= STALL_TOGETHER;
}

static struct stall *stall_for(struct episode *episode, const struct alarm *alarm)
{
    VEC_FOR (stall, episode->stalls)
        if (continues(stall, alarm))
            return stall;
    VEC_FOR (stall, episode->stalls)
        if (began_with(stall, alarm))
            return stall;
    if (alarm->ended <= episode->stored_until)
        return NULL;
    episode->begun++;
    return add_stall(episode, &(struct stall){.origin = alarm->began},
                     MAX(alarm->began, episode->stored_until + 1), "");
}

void episode_note(struct episode *episode, const struct alarm *alarm, const char *reason,
                  const char *kind)
{
    struct stall *stall = stall_for(episode, alarm);
    if (!stall)
        return;
    struct incident *incident = incident_of(episode, stall);
    stall->is_on = true;
    stall->held_until[alarm->condition] = alarm->ended;
    if (alarm->departure) {
        stall->departure = alarm->departure;
        stall->kind = alarm->kind;
        incident->kind = profile_add_string(episode->notes, kind);
    }
    /* The longest part of a stall says best what it was. */
    if (alarm->ended - alarm->began >= stall->told_of) {
        incident->reason = profile_add_string(episode->notes, reason);
        stall->told_of = alarm->ended - alarm->began;
    }
    incident->ended = MAX(incident->ended, alarm->ended);
}

static bool is_recent(const struct episode *episode, const struct stall *stall, int64_t now)
{
    return incident_of(episode, stall)->ended + WALL_SECOND + CLOSE >= now;
}

void episode_note_event(struct episode *episode, int64_t now, const char *reason)
{
    struct stall *own = NULL;
    VEC_FOR (stall, episode->stalls)
        if (is_recent(episode, stall, now) && strcmp(reason_of(episode, stall), reason) == 0)
            own = stall;
    if (!own && now > episode->stored_until)
        own = add_stall(episode, &(struct stall){.origin = now, .is_event = true},
                        MAX(now - WALL_SECOND, episode->stored_until + 1), reason);
    if (own)
        incident_of(episode, own)->ended = now;
}

void episode_note_end(struct episode *episode, int64_t now, const char *reason)
{
    bool is_told = false;
    VEC_FOR (stall, episode->stalls)
        if (stall->is_on || is_recent(episode, stall, now)) {
            remark_on(episode, stall, reason);
            incident_of(episode, stall)->ended = MAX(incident_of(episode, stall)->ended, now);
            stall->is_on = false;
            is_told = true;
        }
    if (!is_told)
        episode_note_event(episode, now, reason);
}

void episode_give_up(struct episode *episode, const char *remark)
{
    VEC_FOR (stall, episode->stalls) {
        if (stall->is_on)
            remark_on(episode, stall, remark);
        stall->is_on = false;
    }
}

bool episode_is_stalled(const struct episode *episode)
{
    VEC_FOR (stall, episode->stalls)
        if (stall->is_on)
            return true;
    return false;
}

bool episode_has_new_stall(const struct episode *episode)
{
    VEC_FOR (stall, episode->stalls)
        if (!stall->is_continued || incident_of(episode, stall)->began - stall->origin < OLD_NEWS)
            return true;
    return false;
}

int64_t episode_began(const struct episode *episode)
{
    int64_t began = INT64_MAX;
    VEC_FOR (stall, episode->stalls)
        began = MIN(began, incident_of(episode, stall)->began);
    return began;
}

int64_t episode_ended(const struct episode *episode)
{
    int64_t ended = 0;
    VEC_FOR (stall, episode->stalls)
        ended = MAX(ended, incident_of(episode, stall)->ended);
    return ended;
}

/* A stall has a piece's time in which to end, so that a short one is not cut in two. However many
 * follow one another, a run stays bounded. */
int64_t episode_due(const struct episode *episode, int64_t after)
{
    if (!episode->notes)
        return INT64_MAX;
    after /= MICROSECOND;
    int64_t full = episode_began(episode) + LONGEST_PIECE, due = 0;
    int64_t latest = episode_is_stalled(episode) ? full : full + after;
    VEC_FOR (stall, episode->stalls) {
        const struct incident *incident = incident_of(episode, stall);
        if (!stall->is_on)
            due = MAX(due, MIN(incident->ended + after, latest));
        else if (!stall->is_continued)
            due = MAX(due, MIN(incident->began, full + after) + LONGEST_PIECE);
    }
    return due ? due : full;
}

struct profile *episode_close(struct episode *episode, int64_t first, int64_t last)
{
    struct episode old = *episode;
    *episode = (struct episode){.stored_until = last, .begun = old.begun};
    VEC_FOR (stall, old.stalls) {
        struct incident *incident = incident_of(&old, stall);
        if (!stall->is_continued)
            incident->began = MIN(MAX(incident->began, first), incident->ended);
        if (!stall->is_on)
            continue;
        /* A piece is known by beginning just as the last ended. A microsecond tells stalls apart.
         */
        incident->ended += (int64_t)episode->stalls.count;
        add_stall(episode, stall, incident->ended, reason_of(&old, stall))->is_continued = true;
        remark_on(&old, stall, STALL_GOES_ON);
    }
    free(old.stalls.items);
    return old.notes;
}
