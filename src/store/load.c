#include "store/store.h"

#include "store/schema.h"

#include <stdlib.h>

/* No run that pmp wrote comes near these, and sums of numbers below them cannot overflow. */
#define MOST_SAMPLES (UINT64_C(1) << 55)
enum { MOST_MOMENTS = 200000000 };

/* Each table leads from the store's id to the profile's. */
struct loader {
    struct store *store;
    struct profile *profile;
    unsigned details;
    struct intern strings, frames, nodes, sessions, contexts;
};

#define COLUMN(row, column) sqlite3_column_int64(row, column)

static uint32_t below(struct store *store, int64_t number, uint64_t limit)
{
    if ((uint64_t)number < limit)
        return (uint32_t)number;
    db_fail_as_corrupt(store);
    return 0;
}

/* The row with that id, which must be there; or NULL. */
static sqlite3_stmt *fetch(struct store *store, const char *sql, int64_t id)
{
    sqlite3_stmt *row = db_query(store, sql, VALUES(NUMBER(id)));
    if (db_next(store, row))
        return row;
    db_fail_as_corrupt(store);
    return NULL;
}

static uint32_t get_string(struct loader *loader, int64_t id)
{
    bool added;
    uint32_t *string = intern_slot(&loader->strings, &id, sizeof(id), &added);
    sqlite3_stmt *row =
        added && id ? fetch(loader->store, "SELECT text FROM string WHERE id = ?", id) : NULL;
    if (row)
        *string = profile_add_clean(loader->profile, db_text(row, 0));
    return *string;
}

static uint32_t get_frame(struct loader *loader, int64_t id, int64_t site)
{
    bool added;
    uint32_t *known = intern_slot(&loader->frames, (int64_t[]){id, site}, 2 * sizeof(id), &added);
    if (!added)
        return *known;
    struct frame frame = {0};
    sqlite3_stmt *row = fetch(
        loader->store, "SELECT raw_name, module, file, line, flags FROM frame WHERE id = ?", id);
    if (row)
        frame = (struct frame){.name = get_string(loader, COLUMN(row, 0)),
                               .module = get_string(loader, COLUMN(row, 1)),
                               .file = get_string(loader, COLUMN(row, 2)),
                               .line = (uint32_t)COLUMN(row, 3),
                               .flags = (uint32_t)COLUMN(row, 4)};
    row = site ? fetch(loader->store, "SELECT build_id, address, function FROM site WHERE id = ?",
                       site)
               : NULL;
    if (row) {
        frame.build_id = get_string(loader, COLUMN(row, 0));
        frame.offset = (uint64_t)COLUMN(row, 1);
        frame.function = (uint64_t)COLUMN(row, 2);
    }
    if (frame.build_id && !frame.name) /* only a frame that is just being sampled has none */
        db_fail_as_corrupt(loader->store);
    return *known = profile_add_frame(loader->profile, &frame);
}

/* A node that is yet to be added: a frame under the next step, or the same node as that. */
#define SAME_NODE INTERN_NONE
struct step {
    int64_t node;
    uint32_t frame;
};

/* A node's parent, frame, site and plain twin. */
static sqlite3_stmt *fetch_node(struct store *store, int64_t id)
{
    return fetch(
        store,
        store->format < 2
            ? "SELECT parent, frame, 0, NULL FROM node WHERE id = ?1 AND parent < ?1"
            : "SELECT parent, frame, site, plain FROM node WHERE id = ?1 AND parent < ?1 AND ifnull(plain, 0) < ?1",
        id);
}

static uint32_t get_node(struct loader *loader, int64_t id)
{
    AUTO_FREE VEC(struct step) missing = {0};
    uint32_t known = INTERN_NONE;
    while (id && (known = intern_find(&loader->nodes, &id, sizeof(id))) == INTERN_NONE) {
        sqlite3_stmt *row = fetch_node(loader->store, id);
        if (!row)
            return NO_NODE;
        int64_t plain = loader->details & LOAD_OFFSETS ? 0 : COLUMN(row, 3);
        VEC_PUSH(missing,
                 (struct step){id, plain ? SAME_NODE
                                         : get_frame(loader, COLUMN(row, 1), COLUMN(row, 2))});
        id = plain ? plain : COLUMN(row, 0);
    }
    uint32_t node = id ? *(uint32_t *)intern_value(&loader->nodes, known) : NO_NODE;
    while (missing.count) {
        const struct step *step = &missing.items[--missing.count];
        if (step->frame != SAME_NODE)
            node = profile_add_node(loader->profile, node, step->frame);
        *(uint32_t *)intern_slot(&loader->nodes, &step->node, sizeof(step->node), NULL) = node;
    }
    return node;
}

static struct object get_object(struct loader *loader, int64_t id)
{
    sqlite3_stmt *row =
        id ? fetch(loader->store, "SELECT kind, name, pid, address FROM object WHERE id = ?", id)
           : NULL;
    if (!row)
        return (struct object){0};
    return (struct object){.kind = below(loader->store, COLUMN(row, 0), WAIT_KINDS),
                           .name = get_string(loader, COLUMN(row, 1)),
                           .pid = (int32_t)COLUMN(row, 2),
                           .address = (uint64_t)COLUMN(row, 3)};
}

static uint32_t get_part(struct loader *loader, unsigned detail, int64_t string)
{
    return loader->details & detail ? get_string(loader, string) : NO_STRING;
}

static uint32_t get_session(struct loader *loader, int64_t id)
{
    bool added;
    uint32_t *known = intern_slot(&loader->sessions, &id, sizeof(id), &added);
    sqlite3_stmt *row =
        added && id
            ? fetch(
                  loader->store,
                  "SELECT connection, user, flags, title, statement, full_text FROM session WHERE id = ?",
                  id)
            : NULL;
    if (!row)
        return *known;
    struct session session = {.title = get_part(loader, LOAD_TITLES, COLUMN(row, 3)),
                              .statement = get_part(loader, LOAD_STATEMENTS, COLUMN(row, 4)),
                              .full_text = get_part(loader, LOAD_FULL_TEXTS, COLUMN(row, 5))};
    if (loader->details & LOAD_CONNECTIONS) {
        session.connection = (uint64_t)COLUMN(row, 0);
        session.user = get_string(loader, COLUMN(row, 1));
        session.flags = (uint32_t)COLUMN(row, 2);
    }
    return *known = profile_add_session(loader->profile, &session);
}

#define WAIT_COLUMNS                                                                               \
    "SELECT object, holder_tid, holder_name, holder_node, holder_state, holder_syscall, holder_awaits, deadlocked, "

/* `place` is its holder's in the list of holders. */
static uint32_t get_wait(struct loader *loader, int64_t id, size_t place)
{
    struct store *store = loader->store;
    const char *sql = store->format < 2 ? WAIT_COLUMNS "0, 0, 0 FROM wait WHERE id = ?"
                                        : WAIT_COLUMNS
                          "holder_session, holder_role, more FROM wait WHERE id = ?";
    sqlite3_stmt *row = id && place < MOST_HOLDERS ? fetch(store, sql, id) : NULL;
    if (!row)
        return NO_WAIT;
    struct wait wait = {.object = get_object(loader, COLUMN(row, 0)),
                        .holder = {.tid = (int32_t)COLUMN(row, 1),
                                   .name = get_string(loader, COLUMN(row, 2)),
                                   .node = get_node(loader, COLUMN(row, 3)),
                                   .state = below(store, COLUMN(row, 4), STATE_COUNT),
                                   .syscall = get_string(loader, COLUMN(row, 5)),
                                   .awaits = get_object(loader, COLUMN(row, 6)),
                                   .deadlocked = COLUMN(row, 7) != 0,
                                   .session = get_session(loader, COLUMN(row, 8)),
                                   .role = below(store, COLUMN(row, 9), HOLDER_SUSPECT + 1)}};
    wait.more = get_wait(loader, COLUMN(row, 10), place + 1); /* this ends the row */
    return profile_add_wait(loader->profile, &wait);
}

static struct context get_context(struct loader *loader, int64_t id)
{
    bool added;
    struct context *context = intern_slot(&loader->contexts, &id, sizeof(id), &added);
    const char *sql =
        loader->store->format < 2
            ? "SELECT process, thread, state, syscall, wait, 0, 0, 0 FROM context WHERE id = ?"
            : "SELECT process, thread, state, syscall, wait, activity, session, waiter FROM context WHERE id = ?";
    sqlite3_stmt *row = added ? fetch(loader->store, sql, id) : NULL;
    if (row)
        *context = (struct context){
            .process = get_string(loader, COLUMN(row, 0)),
            .name = get_string(loader, COLUMN(row, 1)),
            .state = (uint16_t)below(loader->store, COLUMN(row, 2), STATE_COUNT),
            .syscall = get_string(loader, COLUMN(row, 3)),
            .wait = get_wait(loader, COLUMN(row, 4), 0),
            .activity = (uint16_t)below(loader->store, COLUMN(row, 5), ACTIVITY_COUNT),
            .session = get_session(loader, COLUMN(row, 6)),
            .tid = loader->details & LOAD_IDS ? (int32_t)COLUMN(row, 7) : 0};
    return *context;
}

/* A trace has the frames of a node, and an address for each. */
static uint32_t add_addresses(struct profile *profile, uint32_t node, sqlite3_stmt *row, int column)
{
    const char *addresses = sqlite3_column_blob(row, column);
    size_t count = (size_t)sqlite3_column_bytes(row, column) / sizeof(uint64_t);
    AUTO_FREE frame_list stack = {0};
    profile_stack(profile, node, &stack);
    for (size_t i = 0; i < MIN(count, stack.count); i++) {
        struct frame frame = *profile_frame(profile, stack.items[i]);
        memcpy(&frame.address, addresses + i * sizeof(uint64_t), sizeof(uint64_t));
        stack.items[i] = profile_add_frame(profile, &frame);
    }
    return profile_add_stack(profile, &stack);
}

/* The columns that an entry and a trace are read with. */
enum { NODE, CONTEXT, SAMPLES, PERSISTENCE, SPREAD, PID, TID, ADDRESSES };

/* Returns the tally, or NO_TALLY on an error. */
static uint32_t get_count(struct loader *loader, const struct run *run,
                          const struct batching *batching, sqlite3_stmt *row)
{
    struct profile *profile = loader->profile;
    struct tally tally = {get_context(loader, COLUMN(row, CONTEXT)),
                          get_node(loader, COLUMN(row, NODE))};
    struct count count = {.samples = (uint64_t)COLUMN(row, SAMPLES),
                          .persistence = (uint64_t)COLUMN(row, PERSISTENCE)};
    if (!schema_unpack(loader->store, row, SPREAD, count.batches, BATCHES))
        schema_spread_evenly(&count, (uint64_t)run->rounds, batching);
    if (tally.node == NO_NODE || !count.samples || count.samples > MOST_SAMPLES - profile->samples)
        db_fail_as_corrupt(loader->store);
    if (loader->store->failed)
        return NO_TALLY;
    if (sqlite3_column_count(row) > PID) {
        tally.context.pid = (int32_t)COLUMN(row, PID);
        tally.context.tid = (int32_t)COLUMN(row, TID);
        if (profile->has_timeline)
            tally.node = add_addresses(profile, tally.node, row, ADDRESSES);
    }
    uint32_t id = profile_add_tally(profile, &tally);
    profile_add_count(profile, id, &count, batching->stride);
    return id;
}

static struct waker get_waker(struct loader *loader, int64_t id)
{
    sqlite3_stmt *row =
        id ? fetch(loader->store, "SELECT kind, tid, name, session, node FROM waker WHERE id = ?",
                   id)
           : NULL;
    if (!row)
        return WAKER_OF_KIND(0);
    return (struct waker){.kind = below(loader->store, COLUMN(row, 0), WAKER_KINDS),
                          .tid = (int32_t)COLUMN(row, 1),
                          .name = get_string(loader, COLUMN(row, 2)),
                          .session = get_session(loader, COLUMN(row, 3)),
                          .node = get_node(loader, COLUMN(row, 4))};
}

/* The tally that an entry of the run has been loaded as, or NO_TALLY. */
static uint32_t find_tally(struct loader *loader, sqlite3_stmt *row)
{
    struct tally tally = {get_context(loader, COLUMN(row, CONTEXT)),
                          get_node(loader, COLUMN(row, NODE))};
    return intern_find(&loader->profile->tallies, &tally, sizeof(tally));
}

/* `traces` has the tally of each trace, or is NULL if the run has been loaded as sums. */
static void get_wakings(struct loader *loader, const struct run *run, const uint32_t *traces,
                        size_t count)
{
    struct store *store = loader->store;
    if (store->format < 2 || !(loader->details & LOAD_WAKERS))
        return;
    DB_FOR (row, store,
            "SELECT node, context, trace, resumed, waker, start, waits, samples, longer_waits, "
            "total, longest, tick FROM waking WHERE run = ?",
            VALUES(NUMBER(run->id))) {
        uint64_t trace = (uint64_t)COLUMN(row, 2);
        struct waking waking = {.tally = !traces         ? find_tally(loader, row)
                                         : trace < count ? traces[trace]
                                                         : NO_TALLY,
                                .resumed = COLUMN(row, 3) != 0,
                                .waker = get_waker(loader, COLUMN(row, 4)),
                                .start = get_waker(loader, COLUMN(row, 5))};
        if (loader->profile->has_timeline)
            waking.tick =
                (uint32_t)loader->profile->ticks.count + (traces ? (uint32_t)COLUMN(row, 11) : 0);
        struct waking_sum sum = {(uint64_t)COLUMN(row, 6), (uint64_t)COLUMN(row, 7),
                                 (uint64_t)COLUMN(row, 8), (uint64_t)COLUMN(row, 9),
                                 (uint64_t)COLUMN(row, 10)};
        if (waking.tally == NO_TALLY || !waking.waker.kind || !sum.waits ||
            (sum.waits | sum.samples | sum.longer_waits | sum.total | sum.longest) > INT64_MAX)
            db_fail_as_corrupt(store);
        if (!store->failed)
            profile_add_waking(loader->profile, &waking, &sum);
    }
}

static void get_sums(struct loader *loader, const struct run *run, const struct batching *batching)
{
    struct profile *profile = loader->profile;
    DB_FOR (row, loader->store,
            "SELECT node, context, entry.samples, persistence, batches FROM run "
            "JOIN entry ON sheet IN (steady_sheet, varying_sheet) WHERE run.id = ?",
            VALUES(NUMBER(run->id))) {
        uint32_t tally = get_count(loader, run, batching, row);
        if (profile->has_timeline && tally != NO_TALLY)
            VEC_PUSH(profile->timeline,
                     (struct moment){(uint32_t)profile->ticks.count, tally,
                                     (uint64_t)COLUMN(row, SAMPLES), CPU_UNKNOWN});
    }
    get_wakings(loader, run, NULL, 0);
    profile_end_tick(profile, run->started, (uint64_t)run->rounds);
}

static void get_history(struct loader *loader, const struct value *run, uint64_t samples,
                        const uint32_t *tallies, size_t count)
{
    struct store *store = loader->store;
    struct profile *profile = loader->profile;
    size_t first = profile->ticks.count;
    DB_FOR (row, store, "SELECT time, rounds FROM tick WHERE run = ? ORDER BY number", run)
        profile_end_tick(profile, COLUMN(row, 0), below(store, COLUMN(row, 1), 2));
    size_t ticks = profile->ticks.count - first;
    DB_FOR (row, store, "SELECT trace, tick, ticks, cpu FROM spell WHERE run = ? ORDER BY number",
            run) {
        uint32_t trace = below(store, COLUMN(row, 0), count),
                 tick = below(store, COLUMN(row, 1), ticks);
        uint32_t length = below(store, COLUMN(row, 2), ticks - tick + 1);
        samples -= below(store, length, samples + 1);
        if (profile->timeline.count + length > MOST_MOMENTS)
            db_fail(store,
                    "the timelines have more than the limit of %d samples; select fewer runs",
                    MOST_MOMENTS);
        for (uint32_t i = 0; i < length && trace < count && !store->failed; i++)
            VEC_PUSH(profile->timeline, (struct moment){(uint32_t)first + tick + i, tallies[trace],
                                                        1, (uint8_t)COLUMN(row, 3)});
    }
    if (samples)
        db_fail_as_corrupt(store);
}

static void get_traces(struct loader *loader, const struct run *run,
                       const struct batching *batching)
{
    struct store *store = loader->store;
    const struct value *key = VALUES(NUMBER(run->id));
    AUTO_FREE VEC(uint32_t) tallies = {0};
    DB_FOR (row, store,
            "SELECT node, context, samples, persistence, batches, pid, tid, addresses FROM trace "
            "WHERE run = ? ORDER BY number",
            key)
        VEC_PUSH(tallies, get_count(loader, run, batching, row));
    DB_FOR (row, store,
            "SELECT pid, tid, watched, on_cpu, queued, slices, delays FROM usage WHERE run = ?",
            key) {
        struct usage usage = {(uint64_t)COLUMN(row, 2),
                              (uint64_t)COLUMN(row, 3),
                              (uint64_t)COLUMN(row, 4),
                              (uint64_t)COLUMN(row, 5),
                              {0},
                              run_has_single_delays(run)};
        schema_unpack(store, row, 6, usage.delays, DELAY_BUCKETS);
        profile_add_usage(loader->profile,
                          (struct thread_id){(int32_t)COLUMN(row, 0), (int32_t)COLUMN(row, 1)},
                          &usage);
    }
    get_wakings(loader, run, tallies.items, tallies.count);
    if (loader->profile->has_timeline)
        get_history(loader, key, (uint64_t)run->samples, tallies.items, tallies.count);
}

static void get_run(struct loader *loader, struct run run)
{
    struct store *store = loader->store;
    struct profile *profile = loader->profile;
    struct batching batching = batching_of(below(store, run.rounds, UINT32_MAX));
    uint64_t before = profile->samples;
    if ((loader->details & LOAD_IDS) && !(run.lacks & FACT_ORDER)) {
        get_traces(loader, &run, &batching);
    } else {
        get_sums(loader, &run, &batching);
        run.lacks |= FACT_ORDER | FACT_PIDS | FACT_TIDS | FACT_USAGE;
    }
    DB_FOR (row, store, "SELECT address, pid, shift, longest FROM queue WHERE run = ?",
            VALUES(NUMBER(run.id))) {
        struct lock_id lock = {(uint64_t)COLUMN(row, 0), (uint64_t)COLUMN(row, 1)};
        struct queue queue = {.shift = below(store, COLUMN(row, 2), 32)};
        schema_unpack(store, row, 3, queue.longest, QUEUE_STRETCHES);
        queue_append(intern_slot(&profile->queues, &lock, sizeof(lock), NULL), profile->rounds,
                     &queue);
    }
    if (store->format >= 2 && (loader->details & LOAD_CONNECTIONS))
        DB_FOR (row, store, "SELECT session, longest, seen FROM age WHERE run = ?",
                VALUES(NUMBER(run.id)))
            profile_note_age(
                profile, get_session(loader, COLUMN(row, 0)),
                (struct age){MIN(COLUMN(row, 1), LATEST), MAX(MIN(COLUMN(row, 2), LATEST), 0)});
    if (profile->samples - before != (uint64_t)run.samples)
        db_fail_as_corrupt(store);
    profile_add_rounds(profile, &batching);
    VEC_PUSH(profile->runs, run);
}

void store_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                unsigned details)
{
    struct loader loader = {.store = store, .profile = profile, .details = details};
    struct intern *tables[] = {&loader.strings, &loader.frames, &loader.nodes, &loader.sessions,
                               &loader.contexts};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_init(tables[i],
                    tables[i] == &loader.contexts ? sizeof(struct context) : sizeof(uint32_t));
    for (size_t i = 0; i < count && !store->failed; i++)
        get_run(&loader, runs[i]);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        intern_deinit(tables[i]);
}
