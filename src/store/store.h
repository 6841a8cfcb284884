/*
 * A store holds many runs. Each kind of store is a struct of hooks with a folder of its own, and
 * store.c picks the kind by the path or URL.
 *
 * The first failure goes to the error that the store was opened with, and makes every later call do
 * nothing. A caller therefore checks only at the end.
 */
#pragma once

#include "diagnosis/loads.h"
#include "store/selector.h"

/* A time or an amount that is far beyond any real one, and safe to add up. */
#define LATEST (INT64_C(1) << 60)

enum store_access {
    STORE_SET_UP,    /* for pmp init */
    STORE_TEMPORARY, /* a new store with no file, to be filled and queried */
    STORE_CHECK,     /* tells whether writing is likely to work, and changes nothing */
    STORE_WRITE,     /* creates a file if need be */
    STORE_READ,      /* all that is read from a file comes from one moment */
    STORE_QUERY,     /* the same, for SQL that a user wrote */
};

struct store {
    const struct store_kind *kind;
    void *connection;    /* the kind's own state */
    struct error *error; /* borrowed */
    char *purpose;       /* what a failure's line begins with */
    bool failed;
};

/* What is loaded besides the stacks and counts. A store gives as much of it as it has. */
enum load_details {
    LOAD_IDS = 1,     /* timelines, and the ids of the threads that were held up */
    LOAD_OFFSETS = 2, /* build ids and offsets of frames, which make far more distinct stacks */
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

/* The selected runs of some hosts; and those with the runs around them, which show what is usual.
 */
struct store_part {
    struct selector selected, around;
};
/* Returns whether to go on. */
typedef bool part_visitor(void *arg, const struct store_part *part);
typedef void tally_visitor(void *arg, int64_t started, const uint32_t *tallies, size_t count);

struct printout;

/* Wherever a hook takes runs, they are oldest first, and their strings are in its profile. */
struct store_kind {
    /* It has no timelines, thread ids, holders, connections or offsets, and numbers runs by host.
     */
    bool keeps_only_counts;

    /* Every kind has these. */
    void (*open)(struct store *store, const char *path, enum store_access access);
    void (*close)(struct store *store);
    /* Adds a profile of one run, whole or not at all. Returns false if its uid is there already. */
    bool (*append)(struct store *store, const struct profile *profile);
    /* Sets, for each run, whether the store has one with its uid. */
    void (*find)(struct store *store, const struct profile *profile, const run_list *runs,
                 bool *is_there);
    /* The id that an appended run has got. */
    int64_t (*id_of)(struct store *store, const struct run *run);
    /* Drops the unlabelled runs of that host and executable that began before that time. */
    void (*prune)(struct store *store, const char *host, const char *executable, int64_t before);
    /* Appends the selected runs to the list, with no samples. */
    void (*list)(struct store *store, const struct selector *selector, struct profile *profile,
                 run_list *runs);
    /* Adds them to an empty profile, and returns the load of each. The caller frees the array. */
    struct load *(*list_loads)(struct store *store, const struct selector *selector,
                               struct profile *profile);
    /*
     * Adds listed runs to the profile, except for any that have been dropped since. Unless `apart`
     * is NULL, it gets each run's own counts; the runs must then be whole, and not cut by a
     * selector.
     */
    void (*load)(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                 unsigned details, run_count_list *apart);
    /*
     * Adds just enough of many runs, fast, to tell what their threads did: a timeline in which each
     * run is one tick. Running threads have no stacks there, those that stood still have a `cpu` of
     * 0, and tallies have no counts. A part of a run is loaded in full. So is a run with a timeline
     * and no incidents, if `wants_rounds` says so; otherwise it comes to lack FACT_ORDER.
     */
    void (*outline)(struct store *store, const run_list *runs, const bool *wants_rounds,
                    struct profile *profile);

    /* The rest may be NULL. These are for a file. */
    /* Fails if what was read cannot be trusted after all. */
    void (*recheck)(struct store *store);
    /* Writes a run anew under its id. What only the old copy used stays until `sweep`. */
    void (*replace)(struct store *store, const struct profile *profile);
    void (*sweep)(struct store *store);
    /* Writes the rows that a user's read-only SQL gives. */
    void (*query)(struct store *store, const char *sql, const struct printout *out);

    /* These are for a server, where each call costs a round trip, and runs can be millions. */
    /* Whether a name is one of its URLs; and whether such a name is safe to show in messages. */
    bool (*takes_url)(const char *name);
    bool (*check_url)(const char *name, struct error *error);
    /* Adds all runs of a profile, which `find` did not find. `counts` tells them apart. */
    void (*append_many)(struct store *store, const struct profile *profile,
                        const run_count_list *counts);
    /* Adds the stacks of runs that it has, if it has lost any. Returns whether it had. */
    bool (*repair)(struct store *store, const struct profile *profile);
    /* Gets runs that are about to be loaded one by one. */
    void (*prefetch)(struct store *store, const struct profile *profile, const struct run *runs,
                     size_t count);
    /* Cuts a selection into parts that fit in memory. With `is_limited`, it refuses a huge one. */
    void (*split)(struct store *store, const struct selector *selector, bool is_limited,
                  part_visitor *visit, void *arg);
    /*
     * Has the server add up the selected runs, and adds a few runs that each stand for a span of
     * time. Returns false, and adds nothing, if they are few enough to be listed and loaded.
     */
    bool (*sum)(struct store *store, const struct selector *selector, struct profile *profile,
                unsigned details);
    /* Whoever has `sum` has these two, for what sums do not tell. The first adds one run for each
     * version of each executable. The second says which tallies of the profile each run has. */
    void (*list_versions)(struct store *store, const struct selector *selector,
                          struct profile *profile);
    void (*visit_tallies)(struct store *store, const struct selector *selector,
                          struct profile *profile, unsigned details, tally_visitor *visit,
                          void *arg);
};

const struct store_kind *store_kind_of(const char *path);
bool store_keeps_timelines(const char *path);

/* It needs store_close() even if it fails. A file must not be open twice in one process. */
bool store_open(struct store *store, const char *path, enum store_access access,
                struct error *error);
void store_close(struct store *store);
/* After reading: whether all went well. */
bool store_was_sound(struct store *store);

/* These call their hooks, or do the plain thing for a kind that lacks one. */
bool store_append(struct store *store, const struct profile *profile);
void store_prune(struct store *store, const char *host, const char *executable, int64_t before);
void store_list(struct store *store, const struct selector *selector, struct profile *profile,
                run_list *runs);
void store_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                unsigned details);
void store_split(struct store *store, const struct selector *selector, bool is_limited,
                 part_visitor *visit, void *arg);
bool store_sum(struct store *store, const struct selector *selector, struct profile *profile,
               unsigned details);

bool store_is_empty(struct store *store);
/* Returns a new profile of one run that was listed into `listing`. It is empty if the run has gone.
 */
struct profile *store_load_one(struct store *store, const struct profile *listing,
                               const struct run *listed, unsigned details);
