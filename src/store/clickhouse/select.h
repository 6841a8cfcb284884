/* Selectors and listed runs as conditions in SQL, and the rows that describe runs. */
#pragma once

#include "store/clickhouse/client.h"

/* The fleet has no timelines, so from= and to= go by a run's start. The caller frees the result. */
char *filter_of(struct store *store, const struct selector *selector);
/*
 * A condition that the table's key can answer, and that holds at least for the first of these runs.
 * *count becomes the number of those, as a statement has room for only so many hosts.
 */
char *filter_around(const struct profile *profile, const struct run *runs, size_t *count);

struct selection_size {
    int64_t runs, hosts;
    int64_t first, last; /* their starts */
};
struct selection_size filter_measure(struct store *store, const char *filter);

/* Reads the columns of tables_add_run_columns(). */
struct run cursor_run(struct cursor *row, struct profile *profile);
