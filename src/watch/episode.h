/*
 * The stalls that will be stored together as one run, and the rules for when that is: once the last
 * has been over for long enough, or when a piece of a long one is full. Stalls can overlap. Times
 * are microseconds since 1970.
 */
#pragma once

#include "watch/triggers.h"

/* An amount that fills up again with time, to at most `size`. */
struct allowance {
    double size, per_second;
    double spent;
    int64_t time;
};

/* Takes that much, unless no more than `reserve` is left. */
bool allowance_take(struct allowance *allowance, int64_t now, double amount, double reserve);

/* What is known of an incident while it is in memory. */
struct stall {
    int64_t origin;  /* when it began, which can be in an earlier piece */
    int64_t told_of; /* the length of the alarm that its reason is of */
    /* Its alarms: until when each condition was one, and the last of the detector's. */
    int64_t held_until[MOST_CONDITIONS];
    uint64_t departure;
    uint32_t kind;
    bool is_event; /* it has no alarms */
    bool is_on, is_continued;
};

struct episode {
    struct profile *notes;    /* nothing but its incidents and their strings; NULL if it has none */
    VEC(struct stall) stalls; /* one for each of those */
    int64_t stored_until;     /* the end of the run before */
    uint64_t begun;           /* stalls that were no mere events, in this episode and all before */
};

void episode_deinit(struct episode *episode);

/* Before the alarms of a round. A stall that gets none of them has ended. */
void episode_begin_round(struct episode *episode, int64_t now);
/* Extends the incident that the alarm belongs to, or adds one. */
void episode_note(struct episode *episode, const struct alarm *alarm, const char *reason,
                  const char *kind);
/* For what happens at an instant. Its period is the second before. */
void episode_note_event(struct episode *episode, int64_t now, const char *reason);
/* The same for what ends the watching of a target, which is added to the reasons of any stalls at
 * that time. */
void episode_note_end(struct episode *episode, int64_t now, const char *reason);
/* Adds to the reasons of the stalls that go on, and takes them as ended. */
void episode_give_up(struct episode *episode, const char *remark);

bool episode_is_stalled(const struct episode *episode);
/* Whether it has more than the later pieces of stalls that have stood for minutes. */
bool episode_has_new_stall(const struct episode *episode);
/* Of all its incidents. They are INT64_MAX and 0 if it has none. */
int64_t episode_began(const struct episode *episode);
int64_t episode_ended(const struct episode *episode);
/* When it is to be stored, or INT64_MAX. */
int64_t episode_due(const struct episode *episode, int64_t after);

/*
 * Returns the notes, which the caller destroys, for a run that goes from `first` to `last`. It then
 * starts over, with the next piece of each stall that goes on.
 */
struct profile *episode_close(struct episode *episode, int64_t first, int64_t last);
