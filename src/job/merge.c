#include "job/merge.h"

#include "job/renaming.h"
#include "job/requirements.h"
#include "job/save.h"
#include "profile/derive.h"
#include "util/file.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

struct merger {
    struct store store;
    const struct outputs *outputs;
    struct renamer renamer;
    struct intern known; /* the uids of the sources' runs that were there already */
    uint64_t counts[SAVE_FILTERED_OUT + 1], renamed;
};

/* Of the views, only those that choose threads narrow what is stored. */
static bool can_be_narrowed(const struct outputs *outputs, const char *name,
                            const struct profile *profile, struct error *error)
{
    const struct view *view = &outputs->view;
    struct outputs narrowing = {
        .view = {.thread = view->thread, .tids = view->tids, .tid_count = view->tid_count}};
    return requirements_met(&narrowing, name, profile, 0, 1, error);
}

bool merge_prepare(source_list *sources, const struct input_settings *settings,
                   const struct outputs *outputs, struct error *error)
{
    VEC_FOR (source, *sources) {
        if (!source_hold(source, settings, error) ||
            (source->profile && outputs &&
             !can_be_narrowed(outputs, source->name, source->profile, error)))
            return false;
        if (source->profile)
            save_stamp(source->profile);
    }
    return true;
}

/* Returns a new profile of all that the store has of a run, as well named as it can be. */
static struct profile *load_whole(struct merger *merger, struct store *store,
                                  const struct profile *listing, const struct run *listed)
{
    struct profile *profile = profile_create(true);
    struct run run = derive_run(listing, *listed, profile);
    store_load(store, &run, 1, profile, LOAD_IDS | LOAD_OFFSETS);
    if (store_was_sound(store))
        renamer_apply(&merger->renamer, &profile);
    return profile;
}

static bool merge_store(struct merger *merger, const struct source *source, bool is_itself)
{
    CLEANUP(store_close) struct store other = {0};
    struct store *from = is_itself ? &merger->store : &other;
    AUTO_FREE run_list runs = {0};
    AUTO_PROFILE struct profile *listing = profile_create(false);
    if ((!is_itself && !store_open(from, source->path, STORE_READ, merger->store.error)) ||
        !source_list_runs(source, from, listing, &runs))
        return false;
    for (const struct run *run = runs.items;
         run < runs.items + runs.count && !from->failed && !merger->store.failed; run++) {
        if (is_itself || store_has_run(&merger->store, run->uid)) {
            intern_add(&merger->known, &run->uid, sizeof(run->uid));
            merger->counts[SAVE_KNOWN]++;
            continue;
        }
        AUTO_PROFILE struct profile *profile = load_whole(merger, from, listing, run);
        if (from->failed || (merger->outputs->view.tid_count &&
                             !can_be_narrowed(merger->outputs, source->name, profile, from->error)))
            return false;
        merger->counts[save_into(&merger->store, merger->outputs, profile)]++;
    }
    return !from->failed;
}

static void merge_held(struct merger *merger, const struct profile *held)
{
    AUTO_PROFILE struct profile *profile = profile_derive(held, &(struct derivation){0});
    renamer_apply(&merger->renamer, &profile);
    merger->counts[save_into(&merger->store, merger->outputs, profile)]++;
}

static bool has_offsets(const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->frames.count; id++)
        if (profile_frame(profile, id)->build_id)
            return true;
    return false;
}

/* Each run is replaced in a transaction of its own, so that a download holds up no other writer. */
static void rename_known_runs(struct merger *merger)
{
    struct store *store = &merger->store;
    AUTO_FREE run_list runs = {0};
    AUTO_PROFILE struct profile *listing = profile_create(false);
    store_list(store, &(struct selector){0}, listing, &runs);
    VEC_FOR (run, runs) {
        if (store->failed ||
            intern_find(&merger->known, &run->uid, sizeof(run->uid)) == INTERN_NONE)
            continue;
        db_script(store, "BEGIN");
        AUTO_PROFILE struct profile *profile =
            store_has_run(store, run->uid) ? load_whole(merger, store, listing, run) : NULL;
        if (db_finish(store) && profile && has_offsets(profile)) {
            store_replace(store, profile);
            merger->renamed++;
        }
    }
    if (merger->renamed)
        store_sweep(store);
}

static void merger_deinit(struct merger *merger)
{
    store_close(&merger->store);
    renamer_deinit(&merger->renamer);
    intern_deinit(&merger->known);
}

bool merge_into(const char *path, const source_list *sources, const struct input_settings *settings,
                const struct outputs *outputs, bool says_count, struct error *error)
{
    CLEANUP(merger_deinit) struct merger merger = {.outputs = outputs};
    renamer_init(&merger.renamer, &settings->sample->debug, LINES_IF_KNOWN);
    store_open(&merger.store, path, STORE_WRITE, error);
    VEC_FOR (source, *sources) {
        if (merger.store.failed ||
            (source->is_store && !merge_store(&merger, source, file_is_same(source->path, path))))
            return false;
        if (!source->is_store)
            merge_held(&merger, source->profile);
    }
    if (merger.known.count && debug_options_given(&settings->sample->debug))
        rename_known_runs(&merger);
    if (merger.store.failed)
        return false;

    uint64_t added = merger.counts[SAVE_ADDED], known = merger.counts[SAVE_KNOWN];
    if (!added && !known)
        return fail(error, "no samples are left to store: all were filtered out by -t or --thread");
    if (known && (outputs->save.label || outputs->save.executable))
        message_warn("the runs that are in %s already keep their label and executable", path);
    if (says_count)
        message_note("%s: %" PRIu64 " run%s added, %" PRIu64 " there already%s", path, added,
                     plural(added), known, merger.renamed ? " and named anew" : "");
    return true;
}
