/* Reads a fleet's runs one by one. */
#pragma once

#include "fleet/dictionary.h"
#include "fleet/rows.h"

enum run_detail {
    DETAIL_NONE,
    DETAIL_SLEEPERS, /* the counts of those, and the stalls */
    DETAIL_TALLIES,  /* which it has, without their counts */
    DETAIL_ALL,
};

/* Its strings are in the dictionary's profile, and its cursors on the answer. */
struct fleet_run {
    struct run run;
    int64_t running, on_locks, on_disk; /* samples */
    struct cursor tallies, samples, persistence, spreads;
    struct cursor began, ended, reasons;
};

struct fleet_runs {
    VEC(struct fleet_run) list; /* oldest first */
    struct text answer;
};

/* Their tallies come into the dictionary too. It needs fleet_runs_deinit() either way. */
void fleet_runs_fetch(struct fleet_runs *runs, struct dictionary *dictionary, const char *filter,
                      enum run_detail detail);
void fleet_runs_deinit(struct fleet_runs *runs);

/* Adds one that has DETAIL_ALL to the dictionary's profile. */
void fleet_run_load(const struct fleet_run *run, struct dictionary *dictionary);
/* Adds one that has DETAIL_SLEEPERS, as store_outline() would. */
void fleet_run_outline(const struct fleet_run *run, struct dictionary *dictionary);

/* Reads the columns of tables_add_run_columns(). */
struct run fleet_read_run(struct cursor *row, struct profile *profile);
