/* A source is where samples come from: some runs of a store, a dump, a core, or a run just taken.
 */
#pragma once

#include "store/store.h"
#include "target/finder.h"

struct source {
    char *name; /* for messages */
    char *path;
    bool is_store; /* then its path may be a URL */
    struct selector selector;
    struct profile *profile; /* the one run of a source that is held in memory */
};
typedef VEC(struct source) source_list;

/* Takes FILE, DB@SELECTOR or "-". Both need their deinit even if they fail. */
bool sources_init(source_list *sources, const name_list *words, struct error *error);
/* The same for one, which must be a store. */
bool source_init_store(struct source *source, const char *word, struct error *error);
void source_deinit(struct source *source);
void sources_deinit(source_list *sources);

/* Lists the selected runs of its open store. It fails if there are none. */
bool source_list_runs(const struct source *source, struct store *store, struct profile *profile,
                      run_list *runs);
/* Says why it selects no run of its open store. */
bool source_fail_as_empty(const struct source *source, struct store *store);
