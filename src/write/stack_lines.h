/* For the formats that give each distinct stack one line. */
#pragma once

#include "write/printout.h"

struct stack_line {
    char *text;
    uint64_t count, base; /* the latter in a difference */
};
typedef VEC(struct stack_line) stack_lines;

struct stack_spelling {
    char separator;
    bool innermost_first;
    void (*escape)(struct text *frame); /* makes a frame safe beside the separator */
};

/* Spells each stack, adds up those that read the same, and sorts them in byte order. */
void stack_lines_init(stack_lines *lines, const struct printout *out,
                      const struct stack_spelling *spelling);
void stack_lines_deinit(stack_lines *lines);
