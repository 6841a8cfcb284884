#include "store/store.h"

#include "activity/sleep.h"
#include "store/loader.h"
#include "store/schema.h"
#include "util/clock.h"

#include <stdlib.h>

/* A thread stands still if it stays in one place for so many rounds, and for so long. */
#define STILL_ROUNDS 3.0
#define STILL_TIME (0.8 * SECOND)
/* The sleepers' sheets of a history are mostly the same few. */
enum { SHEETS_KEPT = 256 };

struct row {
    uint32_t tally;
    uint64_t samples;
    double stay;
};

struct sheet {
    int64_t id;
    VEC(struct row) rows;
};

struct outliner {
    struct loader loader;
    struct intern gists;   /* each distinct struct context */
    struct intern tallies; /* from the store's node and a gist */
    uint32_t running;      /* the gist, and the tally, of all that run */
    uint32_t running_tally;
    bool has_incidents;
    /* The gists of the contexts that were met last, each in the place that its id gives. */
    struct {
        int64_t id;
        uint32_t gist;
    } recent[1 << 16];
    struct sheet sheets[SHEETS_KEPT];
};

// clang-format off
#define READ_GIST(session)                                                                         \
    "SELECT state, process, syscall, kind, " TEXT_OF("object.name") ", " session " FROM context " \
    "LEFT JOIN wait ON wait.id = wait LEFT JOIN object ON object.id = object WHERE context.id = ?"
// clang-format on

/* As much of a context as its activity depends on. */
static uint32_t read_gist(struct outliner *outliner, int64_t id)
{
    struct loader *loader = &outliner->loader;
    struct store *store = loader->store;
    sqlite3_stmt *row = db_query(
        store,
        store->format < 2 ? READ_GIST("0")
                          : READ_GIST("(SELECT flags FROM session WHERE session.id = session)"),
        VALUES(NUMBER(id)));
    if (!db_next(store, row))
        db_fail_as_corrupt(store);
    if (store->failed || COLUMN(row, 0) == STATE_RUNNING)
        return outliner->running;
    struct wait wait = {.object.kind = db_below(store, COLUMN(row, 3), WAIT_KINDS),
                        .holder.node = NO_NODE};
    wait.object.name =
        profile_add_clean(loader->profile, sleep_gist_of_object(wait.object.kind, db_text(row, 4)));
    struct session session = {.flags = (uint32_t)COLUMN(row, 5) & SESSION_IN_STATEMENT};
    struct context gist = {.state = (uint16_t)db_below(store, COLUMN(row, 0), STATE_COUNT),
                           .process = loader_string(loader, COLUMN(row, 1)),
                           .syscall = loader_string(loader, COLUMN(row, 2)),
                           .wait = profile_add_wait(loader->profile, &wait),
                           .session = profile_add_session(loader->profile, &session)};
    return intern_add(&outliner->gists, &gist, sizeof(gist));
}

static uint32_t gist_of(struct outliner *outliner, int64_t id)
{
    __auto_type recent = &outliner->recent[(uint64_t)id % COUNT_OF(outliner->recent)];
    if (recent->id != id || !id) {
        recent->id = id;
        recent->gist = read_gist(outliner, id);
    }
    return recent->gist;
}

static uint32_t tally_of(struct outliner *outliner, int64_t node, uint32_t gist)
{
    bool added;
    uint32_t *known =
        intern_slot(&outliner->tallies, (int64_t[]){node, gist}, 2 * sizeof(node), &added);
    if (added) {
        struct tally tally = {*(const struct context *)intern_key(&outliner->gists, gist),
                              loader_node(&outliner->loader, node)};
        if (tally.node == NO_NODE)
            db_fail_as_corrupt(outliner->loader.store);
        else
            *known = profile_add_tally(outliner->loader.profile, &tally);
    }
    return *known;
}

static const struct sheet *read_sheet(struct outliner *outliner, int64_t id)
{
    struct store *store = outliner->loader.store;
    struct sheet *sheet = &outliner->sheets[(uint64_t)id % SHEETS_KEPT];
    if (sheet->id == id)
        return sheet;
    sheet->id = id;
    sheet->rows.count = 0;
    struct row running = {outliner->running_tally, 0, 1};
    DB_FOR (row, store, "SELECT context, samples, node, persistence FROM entry WHERE sheet = ?",
            VALUES(NUMBER(id))) {
        uint32_t gist = gist_of(outliner, COLUMN(row, 0));
        uint64_t samples = (uint64_t)COLUMN(row, 1);
        if (gist == outliner->running)
            running.samples += samples;
        else if (samples)
            VEC_PUSH(sheet->rows, (struct row){tally_of(outliner, COLUMN(row, 2), gist), samples,
                                               1 + (double)COLUMN(row, 3) / (double)samples});
    }
    if (running.samples)
        VEC_PUSH(sheet->rows, running);
    return sheet;
}

unsigned outline_cpu(const struct run *run, double stay)
{
    double still =
        MAX(STILL_ROUNDS, STILL_TIME * (double)run->rounds / (double)MAX(run->elapsed, 1));
    return stay >= still ? 0 : CPU_UNKNOWN;
}

uint32_t outline_running_tally(struct profile *profile)
{
    uint32_t node = profile_add_node(profile, NO_NODE, profile_add_label(profile, LABEL_TRUNCATED));
    return profile_add_tally(profile, &(struct tally){{.state = STATE_RUNNING}, node});
}

static void outline_run(struct outliner *outliner, const struct run *run)
{
    struct store *store = outliner->loader.store;
    struct profile *profile = outliner->loader.profile;
    uint32_t rounds = db_below(store, run->rounds, UINT32_MAX);

    DB_FOR (sheets, store, "SELECT steady_sheet, varying_sheet FROM run WHERE id = ?",
            VALUES(NUMBER(run->id)))
        for (int i = 0; i < 2; i++) {
            const struct sheet *sheet = read_sheet(outliner, COLUMN(sheets, i));
            VEC_FOR (row, sheet->rows)
                profile_add_moment(profile, row->tally, row->samples, outline_cpu(run, row->stay));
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
        store_load(loader->store, &run, 1, loader->profile, LOAD_IDS | LOAD_CONNECTIONS);
        return;
    }
    run.lacks |= is_recorded ? 0 : FACT_ORDER;
    outline_run(outliner, &run);
}

void store_outline(struct store *store, const run_list *runs, const bool *wants_rounds,
                   struct profile *profile)
{
    AUTO_FREE struct outliner *outliner = xcalloc(1, sizeof(*outliner));
    loader_init(&outliner->loader, store, profile, LOAD_OUTPUTS);
    intern_init(&outliner->tallies, sizeof(uint32_t));
    outliner->running = intern_add(&outliner->gists, &(struct context){.state = STATE_RUNNING},
                                   sizeof(struct context));
    outliner->running_tally = outline_running_tally(profile);
    outliner->has_incidents =
        store->format >= 2 && db_number(store, "SELECT 1 FROM incident", NULL);
    for (size_t i = 0; i < runs->count && !store->failed; i++)
        add_run(outliner, runs->items[i], wants_rounds && wants_rounds[i]);

    for (size_t i = 0; i < SHEETS_KEPT; i++)
        free(outliner->sheets[i].rows.items);
    loader_deinit(&outliner->loader);
    intern_deinit(&outliner->gists);
    intern_deinit(&outliner->tallies);
}
