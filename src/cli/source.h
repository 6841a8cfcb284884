/* Where samples come from: some runs of a store, a dump, or a run that has just been taken. */
#pragma once

#include "cli/options.h"
#include "store/store.h"

/* Each function here says what went wrong before it returns false, NULL, or a status other than 0.
 */
struct source {
    char *name; /* for messages */
    char *path;
    bool is_store;
    struct selector selector;
    struct profile *profile; /* the one run of a source that is held in memory */
};
typedef VEC(struct source) source_list;

/* Takes FILE, DB@SELECTOR or "-". Returns an exit status, and needs source_deinit() either way. */
int source_init(struct source *source, const char *word);
/* The same, but it must be a store. */
int source_init_store(struct source *source, const char *word);
void source_deinit(struct source *source);
int sources_init(source_list *sources, const name_list *words);
void sources_deinit(source_list *sources);

/* Opens a store and lists the selected runs, of which there must be one. Needs store_close()
 * anyway. */
bool source_list_runs(const struct source *source, struct store *store, struct profile *profile,
                      run_list *runs);
/* Whether all reading from it has gone well. */
bool source_was_sound(const struct source *source, struct store *store);

/* Reads a dump into `source->profile`, so that it can be used more than once. */
bool source_hold(struct source *source, const struct options *options);
/* Adds its samples to the profile, if it has what the options need. */
bool source_read(const struct source *source, const struct options *options,
                 struct profile *profile);
/* Returns a new profile of them all. */
struct profile *sources_read(const struct source *sources, size_t count,
                             const struct options *options);
