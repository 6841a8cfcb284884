/* Reads a target's memory in blocks, so that many small objects that lie together cost one call. */
#pragma once

#include "target/target.h"

/* It needs nothing set but `target`. */
struct block_cache {
    const struct target *target;
    struct cached_block *blocks;
    uint64_t clearings;
};

void block_cache_deinit(struct block_cache *cache);
/* From now on, everything is read anew. */
void block_cache_clear(struct block_cache *cache);
/* Whether all of it could be read. */
bool block_cache_read(struct block_cache *cache, uint64_t address, void *buffer, size_t size);
/* A number of that many bytes; or 0 if it cannot be read. */
uint64_t block_cache_number(struct block_cache *cache, uint64_t address, size_t size);

static inline uint64_t block_cache_word(struct block_cache *cache, uint64_t address)
{
    return block_cache_number(cache, address, sizeof(uint64_t));
}
