/* A table whose columns are as wide as their widest cell. */
#pragma once

#include "write/printout.h"

struct table {
    const char *sides; /* for each column, < to align it left or > to align it right */
    VEC(char *) cells; /* row by row; the first row is the heading */
};

/* The heading's cells are separated by |. */
void table_init(struct table *table, const char *sides, const char *heading);
void table_deinit(struct table *table);
/* Adds the next cell. An empty one is shown as -, so that a line splits into the same fields. */
void table_add(struct table *table, const char *format, ...) PRINTF_LIKE(2, 3);
/* At a terminal, the last column is fitted to the width. */
void table_write(const struct table *table, const struct printout *out);
