/*
 * A store: many runs in one SQLite file, which share their frames and call paths. docs/store.md has
 * the format. A failure goes to the error that it was opened with, and makes every later call do
 * nothing.
 */
#pragma once

#include "profile/profile.h"
#include "store/db.h"
#include "store/selector.h"

enum store_access {
    STORE_CHECK, /* as for writing, but creates and changes nothing */
    STORE_WRITE, /* creates it if need be */
    STORE_READ,  /* all that is read comes from one moment */
    STORE_QUERY, /* the same, for SQL that a user wrote */
};

/* Needs store_close() even if it fails. A file must not be open twice in one process. */
bool store_open(struct store *store, const char *path, enum store_access access,
                struct error *error);
void store_close(struct store *store);
/* After reading: whether all went well. */
bool store_was_sound(struct store *store);

/* Adds a profile of one run, in one transaction, unless a run with its uid is there. Returns
 * whether it did. */
bool store_append(struct store *store, const struct profile *profile);
/* Writes a run of this store anew, under its id. What only the old one used stays until a sweep. */
void store_replace(struct store *store, const struct profile *profile);
void store_sweep(struct store *store);
/* The id of the run with that uid, or 0. */
int64_t store_find_run(struct store *store, int64_t uid);
/* Drops the unlabelled runs of that host and executable that began earlier, and what only they
 * used. */
void store_prune(struct store *store, const char *host, const char *executable, int64_t before);

bool store_is_empty(struct store *store);
/* Appends the runs that match, oldest first. Their strings go into `profile`. */
void store_list(struct store *store, const struct selector *selector, struct profile *profile,
                run_list *runs);
enum load_details {
    LOAD_IDS = 1, /* the runs' timelines where they have them, and the threads that were held up */
    LOAD_OFFSETS =
        2, /* the frames' build ids and offsets, which make for far more distinct stacks */
    /* The parts of the sessions. */
    LOAD_CONNECTIONS = 4,
    LOAD_TITLES = 8,
    LOAD_STATEMENTS = 16,
    LOAD_FULL_TEXTS = 32,
    LOAD_WAKERS = 64,
    LOAD_OUTPUTS = 128, /* of the incidents */
    LOAD_ALL = 255,
    /* These are no part of a run, but tell runs apart. */
    LOAD_HOSTS = 256,
    LOAD_HOST_LOADS = 512,
};
/* Adds runs, as they were listed for this profile. */
void store_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                unsigned details);
/* A count of one run, by its place in the profile. */
struct run_count {
    uint32_t run, tally;
    struct count count;
};
typedef VEC(struct run_count) run_count_list;
/* The same for whole runs, as sums. It also appends each run's own counts. */
void store_load_apart(struct store *store, const struct run *runs, size_t count,
                      struct profile *profile, unsigned details, run_count_list *counts);
/*
 * Adds just enough of many runs, fast, to tell what their threads did: a timeline, in which each
 * run is one tick. In that, running threads have no stacks, those that stood still have a `cpu` of
 * 0, and tallies have no counts. A part of a run is loaded in full. So is a run with a timeline and
 * no incidents, if `wants_rounds` is not NULL and says so; if not, it comes to lack FACT_ORDER.
 */
void store_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                   struct profile *profile);

/* The parts of an outline. `stay` is for how many rounds a thread stayed in its place, on average.
 */
unsigned outline_cpu(const struct run *run, double stay);
uint32_t outline_running_tally(struct profile *profile);
