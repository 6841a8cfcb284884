#include "store/sqlite/hooks.h"

#include "activity/sleep.h"
#include "store/sqlite/loader.h"
#include "store/sqlite/schema.h"

#include <stdlib.h>

/* The runs of a history mostly share a few sets of counts, so this many are cached. */
enum { CACHED_SETS = 256 };

struct row {
    uint32_t tally;
    uint64_t samples, persistence;
};

struct count_set {
    int64_t id;
    VEC(struct row) rows;
};

struct outliner {
    struct loader loader;
    struct intern contexts; /* each distinct reduced struct context */
    struct intern tallies;  /* from the store's node and a reduced context */
    uint32_t running;       /* the reduced context, and the tally, of all running threads */
    uint32_t running_tally;
    bool has_incidents;
    /* A cache of reduced contexts. The store's id gives the place of each. */
    struct {
        int64_t id;
        uint32_t context;
    } recent[1 << 16];
    struct count_set sets[CACHED_SETS];
};

/* A context is reduced to as much of it as its activity depends on. */
static uint32_t reduce_context(struct outliner *outliner, int64_t id)
{
    struct loader *loader = &outliner->loader;
    struct store *store = loader->store;
    sqlite3_stmt *row = db_query(
        store,
        "SELECT state, process, syscall, kind, (SELECT text FROM string WHERE id = object.name), "
        "flags, evidence, event FROM context LEFT JOIN session ON session.id = session "
        "LEFT JOIN wait ON wait.id = wait LEFT JOIN object ON object.id = object WHERE context.id = ?",
        VALUES(NUMBER(id)));
    if (!db_next(store, row))
        db_fail_as_corrupt(store);
    if (store->failed || COLUMN(row, 0) == STATE_RUNNING)
        return outliner->running;
    struct wait wait = {.object.kind = db_below(store, COLUMN(row, 3), WAIT_KINDS),
                        .holder.node = NO_NODE,
                        .evidence = (uint16_t)COLUMN(row, 6)};
    wait.object.name =
        profile_add_clean(loader->profile, sleep_gist_of_object(wait.object.kind, db_text(row, 4)));
    struct session session = {.flags = (uint32_t)COLUMN(row, 5) & SESSION_IN_STATEMENT,
                              .event = loader_string(loader, COLUMN(row, 7))};
    struct context context = {.state = (uint16_t)db_below(store, COLUMN(row, 0), STATE_COUNT),
                              .process = loader_string(loader, COLUMN(row, 1)),
                              .syscall = loader_string(loader, COLUMN(row, 2)),
                              .wait = profile_add_wait(loader->profile, &wait),
                              .session = profile_add_session(loader->profile, &session)};
    return intern_add(&outliner->contexts, &context, sizeof(context));
}

static uint32_t reduced_context_of(struct outliner *outliner, int64_t id)
{
    __auto_type recent = &outliner->recent[(uint64_t)id % COUNT_OF(outliner->recent)];
    if (recent->id != id || !id) {
        recent->id = id;
        recent->context = reduce_context(outliner, id);
    }
    return recent->context;
}

static uint32_t tally_of(struct outliner *outliner, int64_t node, uint32_t context)
{
    bool added;
    uint32_t *known =
        intern_slot(&outliner->tallies, (int64_t[]){node, context}, 2 * sizeof(node), &added);
    if (added) {
        struct tally tally = {*(const struct context *)intern_key(&outliner->contexts, context),
                              loader_node(&outliner->loader, node)};
        if (tally.node == NO_NODE)
            db_fail_as_corrupt(outliner->loader.store);
        else
            *known = profile_add_tally(outliner->loader.profile, &tally);
    }
    return *known;
}

static const struct count_set *read_set(struct outliner *outliner, int64_t id)
{
    struct store *store = outliner->loader.store;
    struct count_set *set = &outliner->sets[(uint64_t)id % CACHED_SETS];
    if (set->id == id)
        return set;
    set->id = id;
    set->rows.count = 0;
    struct row running = {outliner->running_tally, 0, 0};
    DB_FOR (row, store, "SELECT context, samples, node, persistence FROM entry WHERE sheet = ?",
            VALUES(NUMBER(id))) {
        uint32_t context = reduced_context_of(outliner, COLUMN(row, 0));
        uint64_t samples = (uint64_t)COLUMN(row, 1);
        if (context == outliner->running)
            running.samples += samples;
        else if (samples)
            VEC_PUSH(set->rows, (struct row){tally_of(outliner, COLUMN(row, 2), context), samples,
                                             (uint64_t)COLUMN(row, 3)});
    }
    if (running.samples)
        VEC_PUSH(set->rows, running);
    return set;
}

static void outline_run(struct outliner *outliner, const struct run *run)
{
    struct store *store = outliner->loader.store;
    struct profile *profile = outliner->loader.profile;
    uint32_t rounds = db_below(store, run->rounds, UINT32_MAX);

    DB_FOR (sets, store, "SELECT steady_sheet, varying_sheet FROM run WHERE id = ?",
            VALUES(NUMBER(run->id)))
        for (int i = 0; i < 2; i++) {
            const struct count_set *set = read_set(outliner, COLUMN(sets, i));
            VEC_FOR (row, set->rows)
                profile_add_moment(profile, row->tally, row->samples,
                                   outline_cpu(run, row->samples, row->persistence));
        }
    profile_end_tick(profile, run->started, rounds);
    VEC_PUSH(profile->runs, *run);
}

static void add_run(struct outliner *outliner, struct run run, bool wants_rounds)
{
    struct loader *loader = &outliner->loader;
    size_t before = loader->profile->incidents.count;
    if (!run.whole.rounds && outliner->has_incidents)
        loader_incidents(loader, &run);
    bool is_recorded = loader->profile->incidents.count > before;
    if (run.whole.rounds || (wants_rounds && !is_recorded && !(run.lacks & FACT_ORDER))) {
        sqlite_load(loader->store, &run, 1, loader->profile, LOAD_IDS | LOAD_CONNECTIONS, NULL);
        return;
    }
    run.lacks |= is_recorded ? 0 : FACT_ORDER;
    outline_run(outliner, &run);
}

void sqlite_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                    struct profile *profile)
{
    AUTO_FREE struct outliner *outliner = xcalloc(1, sizeof(*outliner));
    loader_init(&outliner->loader, store, profile, LOAD_OUTPUTS);
    intern_init(&outliner->tallies, sizeof(uint32_t));
    outliner->running = intern_add(&outliner->contexts, &(struct context){.state = STATE_RUNNING},
                                   sizeof(struct context));
    outliner->running_tally = outline_running_tally(profile);
    outliner->has_incidents = db_number(store, "SELECT 1 FROM incident", NULL);
    for (size_t i = 0; i < runs->count && !store->failed; i++)
        add_run(outliner, runs->items[i], wants_rounds && wants_rounds[i]);

    for (size_t i = 0; i < CACHED_SETS; i++)
        free(outliner->sets[i].rows.items);
    loader_deinit(&outliner->loader);
    intern_deinit(&outliner->contexts);
    intern_deinit(&outliner->tallies);
}

struct load *sqlite_list_loads(struct store *store, const struct selector *selector,
                               struct profile *profile)
{
    AUTO_FREE run_list runs = {0};
    sqlite_list(store, selector, profile, &runs);
    sqlite_outline(store, &runs, NULL, profile);
    if (store->failed)
        return NULL;
    for (size_t i = 0; i < runs.count; i++) /* an outline lacks what the stored runs need not */
        profile->runs.items[i].lacks = runs.items[i].lacks;
    return loads_measure(profile);
}
