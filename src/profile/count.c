#include "profile/count.h"

#include "util/alloc.h"

struct batching batching_of(uint64_t rounds)
{
    struct batching batching = {.stride = 1};
    while (BATCHES * batching.stride < rounds)
        batching.stride *= 2;
    for (size_t i = 0; i < BATCHES; rounds -= batching.rounds[i++])
        batching.rounds[i] = (uint32_t)MIN(rounds, batching.stride);
    return batching;
}

void batches_fold(uint32_t batches[BATCHES])
{
    for (size_t i = 0; i < BATCHES; i++)
        batches[i] = i < BATCHES / 2 ? batches[2 * i] + batches[2 * i + 1] : 0;
}

void count_add(struct count *sum, const struct count *count)
{
    sum->samples += count->samples;
    sum->persistence += count->persistence;
    for (size_t i = 0; i < BATCHES; i++)
        sum->batches[i] += count->batches[i];
}
