/*
 * Finds large departures from a server's own recent past, step by step. For each kind of wait, it
 * learns how many threads are usual, and how many of those stand still.
 *
 * When a kind has far more threads than usual, that is a rise. On top of a rise there can be
 * another, when the kind has far more again. Rises that begin together make one departure, which
 * the heaviest of them leads. One that begins later makes its own, so departures can overlap, and
 * two threads that wait for good do not hide an outage:
 *
 *     threads          ____
 *                     |    |   <- the second departure
 *           __________|    |___________
 *     _____|                              <- the first
 *
 * A kind that has risen is not learnt. stall_rules.c says how many threads are far more.
 */
#pragma once

#include "diagnosis/track.h"

/* A period, and what stood out most in it. */
struct departure {
    uint64_t number;          /* from 1 */
    int64_t began, ended;     /* microseconds since 1970 */
    struct category category; /* its place is 0 unless most of those threads were there */
    bool all_in_place;
    uint32_t behind; /* the kind that those only wait behind, as in a group commit; or 0 */
    double threads;
    double usual;      /* negative if too little is known */
    bool became_usual; /* it is given up as a change of load */
    bool is_over;

    /* The rest is the detector's own. */
    const struct rise *leader;
    double weight; /* of the leader */
    uint64_t steps;
    double running;            /* threads, added up over those */
    double usual_running;      /* as it began */
    bool has_rises;            /* in this step */
    bool is_all_that_is_known; /* of the server, so what it taught is forgotten at its end */
};

struct detector {
    VEC(struct track *) tracks; /* by kind */
    struct server_load server;
    /* The usual is learnt from blocks of steps. Each block is a second of rounds, or one run. */
    int64_t block_span; /* the time so far in the one that is being filled */
    uint64_t block_steps;
    int64_t learning_since; /* the start of the first block; or 0 */
    bool has_held_block; /* the last is held back, as a departure may prove to have begun in it */
    int64_t first_time;  /* no departure can have begun before this */
    int64_t last_time;

    /* Those under way, oldest first; and until the next step, those that have just ended. */
    VEC(struct departure) departures;
    uint64_t last_number;
};

/* All zeros is a detector that knows nothing. */
void detector_deinit(struct detector *detector);

/* Returns whether a departure is under way. */
bool detector_take(struct detector *detector, const struct thread_counter *counter);
/* It takes about a second to know of a departure. Returns the earliest start of one that may be on
 * its way, or INT64_MAX. */
int64_t detector_suspicion(const struct detector *detector);
/* Whether a step at that time would be so late that no departure spans the gap. */
bool detector_sees_gap(const struct detector *detector, int64_t time);
/* Ends all departures, as a step can. What is usual stays. */
void detector_interrupt(struct detector *detector);

/* For a history, whose start can be judged by what follows. Returns whether it wants more steps. */
bool detector_prime(struct detector *detector, const struct thread_counter *counter);
void detector_end_priming(struct detector *detector);
