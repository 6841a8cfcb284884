#include "job/merge.h"

#include "job/fleet_reading.h"
#include "job/renaming.h"
#include "job/requirements.h"
#include "job/save.h"
#include "job/shipping.h"
#include "profile/derive.h"
#include "util/file.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

struct merger {
    struct store store;
    const struct outputs *outputs;
    struct renamer renamer;
    struct intern known;     /* the uids of the sources' runs that were there already */
    struct profile *listing; /* with the strings of `present` */
    struct intern present;   /* from a uid to the store's struct run, as last listed */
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
    store_load(store, &run, 1, profile, LOAD_ALL);
    if (store_was_sound(store))
        renamer_apply(&merger->renamer, &profile);
    return profile;
}

/* Returns the store's copy of a run if that is not as well named as `grade` says, or else NULL. */
static struct run *find_poorer(struct merger *merger, int64_t uid, double grade)
{
    struct store *store = &merger->store;
    struct run *run = intern_slot(&merger->present, &uid, sizeof(uid), NULL);
    if (!run->id) {
        AUTO_FREE run_list runs = {0};
        store_list(store, &(struct selector){0}, merger->listing, &runs);
        VEC_FOR (listed, runs)
            *(struct run *)intern_slot(&merger->present, &listed->uid, sizeof(uid), NULL) = *listed;
        run = intern_slot(&merger->present, &uid, sizeof(uid), NULL);
    }
    db_script(store, "BEGIN");
    bool is_poorer = run->id && store_find_run(store, uid) &&
                     renaming_grade_stored(store, merger->listing, run) < grade;
    return db_finish(store) && is_poorer ? run : NULL;
}

/* The run keeps its id, label and executable, and is not replaced by a copy with fewer facts. */
static void replace_poorer(struct merger *merger, struct run *poorer, struct profile *better)
{
    struct run old = derive_run(merger->listing, *poorer, better), *run = &better->runs.items[0];
    if (run->lacks & ~old.lacks)
        return;
    run->id = old.id;
    run->label = old.label;
    run->executable = old.executable;
    run->lacks |= old.lacks & FACT_ORDER;
    store_replace(&merger->store, better);
    poorer->id = 0; /* it has to be listed again */
    merger->renamed++;
}

static void take_better_names(struct merger *merger, struct store *from,
                              const struct profile *listing, const struct run *run)
{
    struct run *poorer = find_poorer(merger, run->uid, renaming_grade_stored(from, listing, run));
    AUTO_PROFILE struct profile *better = poorer ? load_whole(merger, from, listing, run) : NULL;
    if (better && !from->failed)
        replace_poorer(merger, poorer, better);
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
        if (is_itself || store_find_run(&merger->store, run->uid)) {
            intern_add(&merger->known, &run->uid, sizeof(run->uid));
            merger->counts[SAVE_KNOWN]++;
            if (!is_itself)
                take_better_names(merger, from, listing, run);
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
    enum save_result result = save_into(&merger->store, merger->outputs, profile);
    merger->counts[result]++;
    struct run *poorer = result == SAVE_KNOWN ? find_poorer(merger, profile->runs.items[0].uid,
                                                            renaming_grade(profile))
                                              : NULL;
    if (poorer)
        replace_poorer(merger, poorer, profile);
}

static bool merge_copy(void *arg, const struct profile *run)
{
    struct merger *merger = arg;
    merger->counts[save_into(&merger->store, merger->outputs, run)]++;
    return !merger->store.failed;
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
            store_find_run(store, run->uid) ? load_whole(merger, store, listing, run) : NULL;
        if (db_finish(store) && profile && has_offsets(profile)) {
            store_replace(store, profile);
            merger->renamed++;
        }
    }
}

static void merger_deinit(struct merger *merger)
{
    store_close(&merger->store);
    renamer_deinit(&merger->renamer);
    intern_deinit(&merger->known);
    intern_deinit(&merger->present);
    profile_destroy(merger->listing);
}

bool merge_into(const char *path, const source_list *sources, const struct input_settings *settings,
                const struct outputs *outputs, bool says_count, struct error *error)
{
    if (path_is_url(path))
        return shipping_send(path, sources, settings, outputs, says_count, error);
    CLEANUP(merger_deinit)
    struct merger merger = {.outputs = outputs, .listing = profile_create(false)};
    intern_init(&merger.present, sizeof(struct run));
    renamer_init(&merger.renamer, &settings->sample->debug, LINES_IF_KNOWN);
    store_open(&merger.store, path, STORE_WRITE, error);
    VEC_FOR (source, *sources) {
        if (merger.store.failed ||
            (source->is_fleet ? !fleet_each_run(source, merge_copy, &merger, error)
                              : source->is_store && !merge_store(&merger, source,
                                                                 file_is_same(source->path, path))))
            return false;
        if (!source->is_store)
            merge_held(&merger, source->profile);
    }
    if (merger.known.count && debug_options_given(&settings->sample->debug))
        rename_known_runs(&merger);
    if (merger.renamed)
        store_sweep(&merger.store);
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
