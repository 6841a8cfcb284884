/* What all kinds of store do in the same way: failing, packing counts, and making an outline. */
#pragma once

#include "store/store.h"

void store_fail(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Up to 32 numbers, of which most are 0 or small. Each that is not 0 is packed as a varint of
 * (number - 1) * 32 + its place.
 */
enum { PACK_MOST_NUMBERS = 32 };
struct packed {
    size_t size;
    unsigned char bytes[6 * PACK_MOST_NUMBERS];
};
struct packed pack_numbers(const uint32_t *numbers, size_t count);
/* Returns false if the bytes make no sense. */
bool unpack_numbers(const void *packed, size_t size, uint32_t *numbers, size_t count);

/* The same for a count's batches. One that is the same in every round takes no bytes at all. */
struct packed pack_batches(const struct count *count, uint64_t rounds,
                           const struct batching *batching);
bool unpack_batches(const void *packed, size_t size, struct count *count, uint64_t rounds,
                    const struct batching *batching);

/* The `cpu` of sleepers in an outline: 0 if they stood still, and otherwise CPU_UNKNOWN. */
unsigned outline_cpu(const struct run *run, uint64_t samples, uint64_t persistence);
/* The one tally that all running threads of an outline have. */
uint32_t outline_running_tally(struct profile *profile);
