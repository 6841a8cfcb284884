/* The one place that knows a terminal's size, what it can show, and how wide a string is on it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* All zeros stands for a file or a pipe. */
struct terminal {
    size_t width, rows;
    bool moves_cursor; /* it understands escape codes */
    bool colour, unicode;
};

/* What `fd` leads to. If a terminal does not tell its size, that is $COLUMNS or 80, by 24. */
struct terminal terminal_at(int fd);

/* Moves past one character, and returns its columns. */
size_t terminal_take_character(const char **text);
/* The columns that a text takes up. */
size_t terminal_columns(const char *text);
/* How much of a line fits in that many columns. Its styles take up none. */
size_t terminal_bytes_within(const char *line, size_t columns);
