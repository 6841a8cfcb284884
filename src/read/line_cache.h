/* Most lines of a large gdb dump recur word for word, in the same order. This spares their parsing.
 */
#pragma once

#include "util/intern.h"

struct cached_line {
    const char *text;
    size_t length;
    uint64_t number;
    uint32_t frame;
    struct cached_line *next; /* what followed it last time */
};

struct line_cache {
    struct intern table;
    struct cached_line *last;
};

void line_cache_init(struct line_cache *cache);
void line_cache_deinit(struct line_cache *cache);

/* Its memory is bounded, so this may forget all other lines. */
void line_cache_add(struct line_cache *cache, const char *text, size_t length, uint64_t number,
                    uint32_t frame);
struct cached_line *line_cache_find(const struct line_cache *cache, const char *text,
                                    size_t length);

static inline void line_cache_follow(struct line_cache *cache, struct cached_line *line)
{
    if (cache->last)
        cache->last->next = line;
    cache->last = line;
}
