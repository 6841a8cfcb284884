/*
 * For the formats that give each distinct stack one line. A line is kept as the ids of its pieces,
 * and spelled only as it is written, as all the text together can be far larger than the profile.
 */
#pragma once

#include "write/printout.h"

struct stack_spelling {
    char separator;
    bool innermost_first;
    /* Makes a frame safe beside the separator. Returns true if its lines need `mend_line`. */
    bool (*escape)(struct text *frame);
    /* Gets a whole line with newlines between its frames, and replaces those by separators. */
    void (*mend_line)(struct text *line);
};

struct stack_line {
    size_t first, length; /* its part of `piece_ids` */
    uint64_t count, base; /* `base` is the count before, in a difference */
};

struct stack_lines {
    char separator;
    struct intern pieces; /* spelled frames, and whole lines that had to be mended */
    VEC(uint32_t) piece_ids;
    VEC(struct stack_line) lines;
};

/* Adds up the stacks that read the same, and sorts them in byte order. */
void stack_lines_init(struct stack_lines *lines, const struct printout *out,
                      const struct stack_spelling *spelling);
void stack_lines_deinit(struct stack_lines *lines);

/* Puts the largest counts first. Equal ones stay in byte order. */
void stack_lines_sort_by_count(struct stack_lines *lines);
void stack_line_write(const struct stack_lines *lines, const struct stack_line *line, FILE *stream);
