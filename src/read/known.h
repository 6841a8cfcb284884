/* Most lines of a large gdb dump recur word for word, in the same order. This spares their parsing.
 */
#pragma once

#include "util/intern.h"

struct known_line {
    const char *text;
    size_t length;
    uint64_t number;
    uint32_t frame;
    struct known_line *next; /* what followed it last time */
};

struct known_lines {
    struct intern table;
    struct known_line *last;
};

void known_init(struct known_lines *known);
void known_deinit(struct known_lines *known);

/* Its memory is bounded, so this may forget all other lines. */
void known_add(struct known_lines *known, const char *text, size_t length, uint64_t number,
               uint32_t frame);
struct known_line *known_find(const struct known_lines *known, const char *text, size_t length);

static inline void known_follow(struct known_lines *known, struct known_line *line)
{
    if (known->last)
        known->last->next = line;
    known->last = line;
}
