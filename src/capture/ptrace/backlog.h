/*
 * The rounds that are open, with their captures that have yet to be handed over. There is one,
 * unless a thread takes longer than an interval to reach its stop: later rounds are then read on
 * time, and wait here for their turn.
 */
#pragma once

#include "capture/capture.h"

struct open_round {
    uint64_t number;
    int64_t time;       /* in microseconds since 1970 */
    size_t open_turns;  /* those that are queued, or wait for a stop */
    bool is_last;       /* of the run */
    bool found_threads; /* see struct capturer */
    VEC(struct capture *) captures;
    size_t next; /* the first of those that is still there */
};

/* All zeros is empty. */
struct backlog {
    VEC(struct open_round) rounds; /* oldest first, and numbered in a row */
    uint64_t newest;               /* the number of the round that was last opened, from 1 */
    size_t bytes;                  /* about how many the captures take */
};

void backlog_deinit(struct backlog *backlog);

void backlog_open(struct backlog *backlog, bool is_last);
/* The round must be open. It moves when another is opened or closed. */
struct open_round *backlog_round(struct backlog *backlog, uint64_t number);
/* Takes over the capture. */
void backlog_add(struct backlog *backlog, uint64_t round, struct capture *capture);
/* The next capture of the oldest round, for the caller to destroy; or NULL. */
struct capture *backlog_take(struct backlog *backlog);
void backlog_close_oldest(struct backlog *backlog);
