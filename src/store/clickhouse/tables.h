/* The tables of a fleet's store, and their columns in the order in which rows are sent and read. */
#pragma once

#include "store/store.h"

/* A member of struct run, and the function by which it is summed over runs. */
struct run_column {
    const char *name;
    size_t offset;
    const char *sum;
};
enum { RUN_STRINGS = 5, RUN_AMOUNTS = 21 };
/* The strings, and then the amounts. */
extern const struct run_column run_columns[RUN_STRINGS + RUN_AMOUNTS];

/* Appends "host, executable, ..., uid, cpu_use, delays". */
void tables_add_run_columns(struct text *sql);

/* Creates them on this one server, unless they are there. `cluster` may be NULL. */
void tables_create(struct store *store, const char *cluster);
/* Fails unless all shards answer, and have pmp's columns. */
void tables_check(struct store *store);
