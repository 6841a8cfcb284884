/*
 * A count, with enough of its history to tell how much of it is chance. The rounds are cut into
 * consecutive batches, which double in length as needed, so its size never grows.
 */
#pragma once

#include <stdint.h>

enum { BATCHES = 16 };

struct count {
    uint64_t samples;
    /* A thread that waits in one place for n rounds on end adds n to `samples`, and n² - n here. */
    uint64_t persistence;
    uint32_t batches[BATCHES];
};

struct batching {
    uint64_t stride; /* batch i begins at round i * stride; a power of two */
    uint32_t rounds[BATCHES];
};

/* How a run of that many rounds is cut. */
struct batching batching_of(uint64_t rounds);
/* Adds up each pair of neighbours, which leaves the upper half empty. */
void batches_fold(uint32_t batches[BATCHES]);
void count_add(struct count *sum, const struct count *count);
