/*
 * Whether dropped ticks have skewed a run. They do no harm if they fall evenly. But if they follow
 * the rounds that found more threads running, or fewer, then those rounds stand for too little
 * time.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros to begin with. A round's weight is the intervals from it to the next. */
struct skew {
    double rounds, weights, running, weights_squared, running_squared, products; /* sums */
    double most_running;
    bool has_last;
    uint64_t last_tick;
    double last_running;
};

/* `tick` is the number of the round's interval. */
void skew_add_round(struct skew *skew, uint64_t tick, double running);

/* The mean number of running threads: as it was counted, and with each round weighed by its time.
 */
double skew_counted(const struct skew *skew);
double skew_weighed(const struct skew *skew);
/* Whether the two are over 3% of the busiest round apart, and chance does not explain that. */
bool skew_matters(const struct skew *skew);
