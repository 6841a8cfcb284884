/*
 * A count of samples, with what a comparison needs to tell how much of it is chance.
 *
 * The rounds of a profile are cut into a fixed number of consecutive batches, and a count has a sum
 * for each. The spread between those shows how much the count varies. When the rounds outgrow the
 * batches, neighbouring batches are merged, so a count never needs more memory.
 */
#pragma once

#include <stdint.h>

enum { BATCHES = 16 };

struct count {
    uint64_t samples;
    /*
     * Samples of one long wait are not independent. A thread that waits in one place for n rounds
     * in a row adds n to `samples` and n² to the variance; this holds the extra n² - n.
     */
    uint64_t persistence;
    uint32_t batches[BATCHES];
};

/* How many rounds each batch has. */
struct batching {
    uint64_t stride; /* batch i begins at round i * stride; a power of two */
    uint32_t rounds[BATCHES];
};

/* The batches of a run with that many rounds. */
struct batching batching_of(uint64_t rounds);
/* Adds up each pair of neighbours, which leaves the upper half empty. */
void batches_fold(uint32_t batches[BATCHES]);
void count_add(struct count *sum, const struct count *count);
