/*
 * Most lines of a large gdb dump recur word for word, and in the same order. The cache spares their
 * parsing, and as each line points to the one that followed it, mostly the look-up too.
 */
#pragma once

#include "read/input.h"
#include "util/intern.h"

struct cached_line {
    const char *text;
    size_t length;
    uint64_t number; /* of the frame in its stack */
    uint32_t frame;
    struct cached_line *next; /* its caller's line, when it was last seen; or NULL */
};

struct line_cache {
    struct intern table; /* from a text to its struct cached_line */
    struct cached_line *last;
};

/* Its memory is bounded, so this may forget all other lines. */
void line_cache_add(struct line_cache *cache, const struct line *line, uint64_t number,
                    uint32_t frame);
struct cached_line *line_cache_find(struct line_cache *cache, const struct line *line);
