#include "target/block_cache.h"

#include <stdlib.h>

enum { BLOCK = 4096, BLOCKS = 127 };

struct cached_block {
    uint64_t number; /* its address in blocks, or 0 */
    uint64_t clearings;
    bool is_readable;
    unsigned char bytes[BLOCK];
};

void block_cache_deinit(struct block_cache *cache)
{
    free(cache->blocks);
}

void block_cache_clear(struct block_cache *cache)
{
    cache->clearings++;
}

static const unsigned char *block_at(struct block_cache *cache, uint64_t number)
{
    if (!cache->blocks)
        cache->blocks = xcalloc(BLOCKS, sizeof(*cache->blocks));
    struct cached_block *block = &cache->blocks[number % BLOCKS];
    if (block->number != number || block->clearings != cache->clearings) {
        block->number = number;
        block->clearings = cache->clearings;
        block->is_readable = number && TARGET_READ(cache->target, number * BLOCK, block->bytes);
    }
    return block->is_readable ? block->bytes : NULL;
}

bool block_cache_read(struct block_cache *cache, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, length; done < size; done += length) {
        const unsigned char *block = block_at(cache, (address + done) / BLOCK);
        if (!block)
            return false;
        length = MIN(size - done, BLOCK - (address + done) % BLOCK);
        memcpy((char *)buffer + done, block + (address + done) % BLOCK, length);
    }
    return true;
}

uint64_t block_cache_number(struct block_cache *cache, uint64_t address, size_t size)
{
    uint64_t number = 0;
    return block_cache_read(cache, address, &number, size) ? number : 0;
}
