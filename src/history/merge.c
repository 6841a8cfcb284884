#include "history/merge.h"

#include "history/save.h"
#include "output/requirements.h"
#include "profile/derive.h"
#include "source/renaming.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>

/* So many runs go to a server at once, unless their samples are over the second number. */
enum { RUNS_AT_ONCE = 2000, SAMPLES_AT_ONCE = 20000000 };

struct merger {
    struct store *store, *from;
    const struct source *source; /* whose store `from` is */
    const struct outputs *outputs;
    struct renamer renamer;
    struct intern known;     /* the uids of the sources' runs that were there already */
    struct profile *listing; /* with the strings of `present` */
    struct intern present;   /* from a uid to the store's struct run, as last listed */
    uint64_t counts[SAVE_FILTERED_OUT + 1], renamed;
    size_t listed; /* of that source's runs */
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
    struct profile *profile = store_load_one(store, listing, listed, LOAD_ALL);
    if (store_was_sound(store))
        renamer_apply(&merger->renamer, &profile);
    return profile;
}

/* Returns the store's copy of a run if that is not as well named as `grade` says, or else NULL. */
static struct run *find_poorer(struct merger *merger, int64_t uid, double grade)
{
    struct store *store = merger->store;
    struct run *run = intern_slot(&merger->present, &uid, sizeof(uid), NULL);
    if (!run->id) {
        AUTO_FREE run_list runs = {0};
        store_list(store, &(struct selector){0}, merger->listing, &runs);
        VEC_FOR (listed, runs)
            *(struct run *)intern_slot(&merger->present, &listed->uid, sizeof(uid), NULL) = *listed;
        run = intern_slot(&merger->present, &uid, sizeof(uid), NULL);
    }
    return run->id && renaming_grade_stored(store, merger->listing, run) < grade ? run : NULL;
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
    merger->store->kind->replace(merger->store, better);
    poorer->id = 0; /* it has to be listed again */
    merger->renamed++;
}

static void take_better_names(struct merger *merger, const struct profile *listing,
                              const struct run *run)
{
    struct store *from = merger->from;
    struct run *poorer = find_poorer(merger, run->uid, renaming_grade_stored(from, listing, run));
    AUTO_PROFILE struct profile *better = poorer ? load_whole(merger, from, listing, run) : NULL;
    if (better && better->runs.count && !from->failed)
        replace_poorer(merger, poorer, better);
}

static bool goes_well(const struct merger *merger)
{
    return !error_is_set(merger->store->error);
}

/* Loads the first of these runs into one new profile, as many as a server takes at once. */
static struct profile *load_batch(struct merger *merger, const struct profile *listing,
                                  const struct run *runs, size_t *count, run_count_list *apart)
{
    struct profile *profile = profile_create(false);
    AUTO_FREE run_list batch = {0};
    for (int64_t samples = 0;
         batch.count < MIN(*count, RUNS_AT_ONCE) && samples < SAMPLES_AT_ONCE;) {
        struct run run = derive_run(listing, runs[batch.count], profile);
        samples += MIN(run.samples, SAMPLES_AT_ONCE);
        VEC_PUSH(batch, run);
    }
    *count = batch.count;
    merger->from->kind->load(merger->from, batch.items, batch.count, profile,
                             LOAD_CONNECTIONS | LOAD_STATEMENTS, apart);
    return profile;
}

/* Whether the runs reach a server just as they are stored, so that many can go at once. */
static bool can_go_in_batches(const struct merger *merger)
{
    const struct outputs *outputs = merger->outputs;
    int64_t from, to;
    return merger->store->kind->append_many && !outputs->save.label && !outputs->save.executable &&
           !outputs->view.thread && !outputs->view.tid_count &&
           !debug_options_given(merger->renamer.catalog.options) &&
           !selector_window(&merger->source->selector, &from, &to);
}

/* For runs that the server has, this sends any of their stacks that it has lost. */
static void send_batches(struct merger *merger, const struct profile *listing, const run_list *runs,
                         bool are_new)
{
    struct store *store = merger->store;
    for (size_t done = 0, count; done < runs->count && goes_well(merger); done += count) {
        count = runs->count - done;
        AUTO_FREE run_count_list counts = {0};
        AUTO_PROFILE struct profile *profile =
            load_batch(merger, listing, runs->items + done, &count, are_new ? &counts : NULL);
        if (!store_was_sound(merger->from))
            return;
        if (are_new)
            store->kind->append_many(store, profile, &counts);
        else
            store->kind->repair(store, profile);
    }
    merger->counts[are_new ? SAVE_ADDED : SAVE_KNOWN] += runs->count;
}

static void copy_one_by_one(struct merger *merger, const struct profile *listing,
                            const run_list *runs)
{
    struct store *from = merger->from;
    if (from->kind->prefetch)
        from->kind->prefetch(from, listing, runs->items, runs->count);
    for (size_t i = 0; i < runs->count && goes_well(merger); i++) {
        AUTO_PROFILE struct profile *profile = load_whole(merger, from, listing, &runs->items[i]);
        if (!from->failed && profile->runs.count &&
            (!merger->outputs->view.tid_count ||
             can_be_narrowed(merger->outputs, merger->source->name, profile, from->error)))
            merger->counts[save_into(merger->store, merger->outputs, profile)]++;
    }
}

static void note_known(struct merger *merger, const struct profile *listing, const run_list *runs)
{
    merger->counts[SAVE_KNOWN] += runs->count;
    VEC_FOR (run, *runs) {
        if (!merger->store->kind->replace || run->has_only_counts || !goes_well(merger))
            continue;
        intern_add(&merger->known, &run->uid, sizeof(run->uid));
        if (merger->from != merger->store)
            take_better_names(merger, listing, run);
    }
}

/* A host sends its whole store again and again, so runs that --keep would drop at once stay out. */
static void drop_expired(struct merger *merger, const struct profile *listing, run_list *runs)
{
    int64_t before = clock_wall() - merger->outputs->save.keep / MICROSECOND;
    CLEANUP(intern_deinit) struct intern series = {0};
    size_t kept = 0;
    VEC_FOR (run, *runs) {
        bool is_new;
        intern_slot(&series, (uint32_t[]){run->host, run->executable}, 2 * sizeof(uint32_t),
                    &is_new);
        if (is_new)
            store_prune(merger->store, profile_string(listing, run->host),
                        profile_string(listing, run->executable), before);
        if (run->label || merger->outputs->save.label || run->started >= before)
            runs->items[kept++] = *run;
    }
    runs->count = kept;
}

static bool merge_part(void *arg, const struct store_part *part)
{
    struct merger *merger = arg;
    struct store *store = merger->store;
    AUTO_PROFILE struct profile *listing = profile_create(false);
    AUTO_FREE run_list runs = {0}, new = {0}, known = {0};
    store_list(merger->from, &part->selected, listing, &runs);
    merger->listed += runs.count;
    if (!store_was_sound(merger->from))
        return false;
    if (merger->outputs->save.keep && store->kind->append_many)
        drop_expired(merger, listing, &runs);
    AUTO_FREE bool *is_there = xcalloc(runs.count, sizeof(*is_there));
    store->kind->find(store, listing, &runs, is_there);
    for (size_t i = 0; i < runs.count; i++)
        VEC_PUSH(*(is_there[i] ? &known : &new), runs.items[i]);
    if (can_go_in_batches(merger)) {
        send_batches(merger, listing, &known, false);
        send_batches(merger, listing, &new, true);
    } else if (store->kind->repair) {
        copy_one_by_one(merger, listing, &runs);
    } else {
        note_known(merger, listing, &known);
        copy_one_by_one(merger, listing, &new);
    }
    return goes_well(merger);
}

static void merge_store(struct merger *merger, const struct source *source, bool is_itself)
{
    CLEANUP(store_close) struct store other = {0};
    merger->source = source;
    merger->from = is_itself ? merger->store : &other;
    merger->listed = 0;
    if (is_itself || store_open(&other, source->path, STORE_READ, merger->store->error))
        store_split(merger->from, &source->selector, true, merge_part, merger);
    /* A watch that has seen no stall leaves an empty store, which a host sends all the same. */
    if (!merger->listed && goes_well(merger) &&
        !(merger->store->kind->append_many && store_is_empty(merger->from)))
        source_fail_as_empty(source, merger->from);
    merger->from = NULL;
}

static void merge_held(struct merger *merger, const struct profile *held)
{
    AUTO_PROFILE struct profile *profile = profile_derive(held, &(struct derivation){0});
    renamer_apply(&merger->renamer, &profile);
    enum save_result result = save_into(merger->store, merger->outputs, profile);
    merger->counts[result]++;
    struct run *poorer =
        result == SAVE_KNOWN && merger->store->kind->replace
            ? find_poorer(merger, profile->runs.items[0].uid, renaming_grade(profile))
            : NULL;
    if (poorer)
        replace_poorer(merger, poorer, profile);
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
    struct store *store = merger->store;
    AUTO_FREE run_list runs = {0};
    AUTO_PROFILE struct profile *listing = profile_create(false);
    store_list(store, &(struct selector){0}, listing, &runs);
    VEC_FOR (run, runs) {
        if (store->failed ||
            intern_find(&merger->known, &run->uid, sizeof(run->uid)) == INTERN_NONE)
            continue;
        AUTO_PROFILE struct profile *profile = load_whole(merger, store, listing, run);
        if (!store->failed && has_offsets(profile)) {
            store->kind->replace(store, profile);
            merger->renamed++;
        }
    }
}

static void merger_deinit(struct merger *merger)
{
    renamer_deinit(&merger->renamer);
    intern_deinit(&merger->known);
    intern_deinit(&merger->present);
    profile_destroy(merger->listing);
}

static void report(const struct merger *merger, const char *path, bool says_count)
{
    const struct save_settings *save = &merger->outputs->save;
    uint64_t added = merger->counts[SAVE_ADDED], known = merger->counts[SAVE_KNOWN];
    if (!added && !known && merger->counts[SAVE_FILTERED_OUT]) {
        fail(merger->store->error,
             "no samples are left to store: all were filtered out by -t or --thread");
        return;
    }
    if (known && (save->label || save->executable) && merger->store->kind->replace)
        message_warn("the runs that are in %s already keep their label and executable", path);
    if (says_count)
        message_note("%s: %" PRIu64 " run%s added, %" PRIu64 " there already%s", path, added,
                     plural(added), known, merger->renamed ? " and named anew" : "");
}

static bool merge_all(struct store *store, const char *path, const source_list *sources,
                      const struct input_settings *settings, const struct outputs *outputs,
                      bool says_count)
{
    CLEANUP(merger_deinit)
    struct merger merger = {.store = store, .outputs = outputs, .listing = profile_create(false)};
    intern_init(&merger.present, sizeof(struct run));
    renamer_init(&merger.renamer, &settings->sample->debug, LINES_IF_KNOWN);
    VEC_FOR (source, *sources)
        if (!goes_well(&merger))
            return false;
        else if (!source->is_store)
            merge_held(&merger, source->profile);
        else
            merge_store(&merger, source, file_is_same(source->path, path));
    if (merger.known.count && debug_options_given(&settings->sample->debug))
        rename_known_runs(&merger);
    if (merger.renamed)
        store->kind->sweep(store);
    if (goes_well(&merger))
        report(&merger, path, says_count);
    return goes_well(&merger);
}

bool merge_into(const char *path, const source_list *sources, const struct input_settings *settings,
                const struct outputs *outputs, bool says_count, struct error *error)
{
    /* An earlier output may have failed, and that must not stop this one. */
    AUTO_ERROR struct error own = {0};
    CLEANUP(store_close) struct store store;
    if (store_open(&store, path, STORE_WRITE, &own))
        merge_all(&store, path, sources, settings, outputs, says_count);
    VEC_FOR (line, own.lines)
        fail(error, "%s", *line);
    return !error_is_set(&own);
}

bool merge_and_query(const source_list *sources, const struct input_settings *settings,
                     const char *sql, const struct printout *out, struct error *error)
{
    const struct source *first = sources->items;
    bool can_be_asked = sources->count == 1 && first->is_store &&
                        store_kind_of(first->path)->query && selector_takes_all(&first->selector) &&
                        !debug_options_given(&settings->sample->debug);
    CLEANUP(store_close) struct store store;
    if (can_be_asked ? store_open(&store, first->path, STORE_QUERY, error)
                     : store_open(&store, "a temporary store", STORE_TEMPORARY, error) &&
                           merge_all(&store, "", sources, settings, &(struct outputs){0}, false))
        store.kind->query(&store, sql, out);
    return !error_is_set(error);
}
