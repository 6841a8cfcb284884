/* A source is where samples come from: some runs of a store, a dump, a core, or a run just taken.
 */
#pragma once

#include "job/outputs.h"
#include "sample/settings.h"
#include "store/store.h"

/* How sources are read. What is pointed to is borrowed. */
struct input_settings {
    const struct sample_settings *sample; /* what to keep, and where debug files are */
    const char *sysroot;                  /* for cores, or NULL */
    const char *event;                    /* of perf's, or NULL */
    bool weighs_by_period;
    bool keeps_offsets;  /* even with no debug files, as some may be named later */
    bool marks_stalls;   /* the incidents of a store are all that pmp stalls finds */
    bool likes_timeline; /* load those of a lone store, if all its selected runs have one and they
                            are small */
    bool verbose;
};

struct source {
    char *name; /* for messages */
    char *path;
    bool is_store;
    struct selector selector;
    struct profile *profile; /* the one run of a source that is held in memory */
};
typedef VEC(struct source) source_list;

/* Takes FILE, DB@SELECTOR or "-". These three need their deinit even if they fail. */
bool source_init(struct source *source, const char *word, struct error *error);
/* The same, but it must be a store. */
bool source_init_store(struct source *source, const char *word, struct error *error);
bool sources_init(source_list *sources, const name_list *words, struct error *error);
void source_deinit(struct source *source);
void sources_deinit(source_list *sources);

/* Fails, and says why, if the list of its selected runs is empty. */
bool source_has_runs(const struct source *source, struct store *store, const run_list *runs);
/* Lists the selected runs of its open store. It fails if there are none. */
bool source_list_runs(const struct source *source, struct store *store, struct profile *profile,
                      run_list *runs);
/* What store_load() is to load. */
unsigned input_load_details(const struct input_settings *settings);

/* Reads a dump or a core into `source->profile`, so that it can be used more than once. */
bool source_hold(struct source *source, const struct input_settings *settings, struct error *error);
/* Returns a new profile of them all. Unless `outputs` is NULL, each must have what those need. */
struct profile *sources_read(const struct source *sources, size_t count,
                             const struct input_settings *settings, const struct outputs *outputs,
                             struct error *error);
