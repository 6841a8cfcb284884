/*
 * Spares a round one read for each sleeper. A process's CPU clock is the sum of its threads' run
 * times, to the nanosecond. So if the few lively threads account for all of its advance, none of
 * the others has run, and their marks need not be read. Their state still must be.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct process;

struct calm {
    bool holds; /* in this round: no quiet thread had run when it began */
    bool measured;
    uint64_t remainder; /* the clock, less the lively threads' times */
    uint64_t dead_time; /* what was left last round, less the quiet threads' times too */
};

/* Also sorts the threads into quiet and lively. */
void calm_begin_round(struct process *process);
void calm_end_round(struct process *process);
