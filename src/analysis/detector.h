/*
 * Finds large departures from a server's own recent past, step by step. For each kind of doing, it
 * learns how many threads are usual, and how many of those stand still. While a departure lasts, it
 * learns nothing. docs/watch.md gives the thresholds in words.
 */
#pragma once

#include "analysis/census.h"

/* A period, and what stood out most in it. */
struct departure {
    int64_t began, ended; /* microseconds since 1970 */
    struct doing doing;   /* its place is 0 unless most of those threads were there */
    bool all_in_place;
    double threads;
    double usual;      /* negative if too little is known */
    bool became_usual; /* it was given up as a change of load */
};

struct detector {
    VEC(struct track *) tracks; /* by kind */
    uint64_t blocks;            /* that have been learnt; each is a second of rounds, or a run */
    int64_t block_span;         /* so far, of the one that is being filled */
    uint64_t block_steps;
    int64_t block_began, block_length; /* by the clock; the length is that of the last one */
    bool has_held_block; /* the last is held back, as a departure may prove to have begun in it */
    bool is_primed;
    int64_t calm_since; /* no departure can have begun before this */
    int64_t last_time;

    bool is_departing;
    struct departure departure; /* the present or the last */
    double weight;              /* of the kind that leads in that */
    uint64_t steps;
    double running; /* threads, added up over those */
};

/* All zeros is a detector that knows nothing. */
void detector_deinit(struct detector *detector);

/* Returns whether a departure is under way. */
bool detector_take(struct detector *detector, const struct census *census);
/* Whether a step at that time would be so late that no departure spans the gap. */
bool detector_sees_gap(const struct detector *detector, int64_t time);
/* Ends the departure, if there is one. What is usual stays. */
void detector_interrupt(struct detector *detector);

/* For a history, whose start can be judged by what follows. Returns whether it wants more steps. */
bool detector_prime(struct detector *detector, const struct census *census);
void detector_end_priming(struct detector *detector);
