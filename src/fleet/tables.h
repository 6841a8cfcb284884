/* The tables of a fleet's store, and their columns in the order in which rows are sent and read. */
#pragma once

#include "fleet/fleet.h"
#include "profile/run.h"

#define FRAME_COLUMNS "hash, raw_symbol, module, file, line, flags"
#define STACK_COLUMNS "hash, frames"
#define TALLY_COLUMNS                                                                              \
    "hash, stack, state, activity, process, thread, syscall, statement, in_statement, wait, object"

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

/* On this one server. `cluster` may be NULL. What is there already stays. */
void tables_create(struct fleet *fleet, const char *cluster);
/* Fails unless all shards answer, and have pmp's columns. */
void tables_check(struct fleet *fleet);
