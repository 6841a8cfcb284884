/*
 * The stalls that will be stored together as one run, and the rules for when that is: once the last
 * has been over for long enough, or when a piece of a long one is full. Times are microseconds
 * since 1970.
 */
#pragma once

#include "profile/profile.h"

/* An amount that fills up again with time, to at most `size`. */
struct allowance {
    double size, per_second;
    double spent;
    int64_t time;
};

/* Takes that much, unless there is none left. */
bool allowance_take(struct allowance *allowance, int64_t now, double amount);

struct episode {
    struct profile *notes;  /* nothing but its incidents and their strings; NULL if it has none */
    bool is_stalled;        /* the last incident goes on */
    int64_t told_of;        /* the length of the period that its reason is of */
    int64_t stored_until;   /* the end of the run before */
    int64_t continues_from; /* the end of a stall's last piece, if it went on; or 0 */
};

/* Notes a period, which extends the last incident if it is close to that. Returns whether it is a
 * new stall. */
bool episode_note(struct episode *episode, int64_t began, int64_t ended, const char *reason);
/* The last incident, or NULL. */
struct incident *episode_last(const struct episode *episode);
/* Adds to the last incident's reason. */
void episode_remark(struct episode *episode, const char *remark);
/* When it is to be stored, or INT64_MAX. */
int64_t episode_due(const struct episode *episode, int64_t after);
/* Starts over, after it has been stored up to that time. */
void episode_close(struct episode *episode, int64_t time);
