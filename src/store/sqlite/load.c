#include "store/sqlite/hooks.h"

#include "profile/derive.h"
#include "profile/excerpt.h"
#include "store/sqlite/loader.h"

#include <stdlib.h>

/* No run that pmp wrote comes near these, and sums of numbers below them cannot overflow. */
#define MOST_SAMPLES (UINT64_C(1) << 55)
enum { MOST_MOMENTS = 200000000 };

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
    struct tally tally = {loader_context(loader, COLUMN(row, CONTEXT)),
                          loader_node(loader, COLUMN(row, NODE))};
    struct count count = {.samples = (uint64_t)COLUMN(row, SAMPLES),
                          .persistence = (uint64_t)COLUMN(row, PERSISTENCE)};
    const void *spread = sqlite3_column_blob(row, SPREAD);
    if (!unpack_batches(spread, (size_t)sqlite3_column_bytes(row, SPREAD), &count,
                        (uint64_t)run->rounds, batching) ||
        tally.node == NO_NODE || !count.samples || count.samples > MOST_SAMPLES - profile->samples)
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
    if (loader->apart)
        VEC_PUSH(*loader->apart, (struct run_count){(uint32_t)profile->runs.count, id, count});
    return id;
}

/* The tally that an entry of the run has been loaded as, or NO_TALLY. */
static uint32_t find_tally(struct loader *loader, sqlite3_stmt *row)
{
    struct tally tally = {loader_context(loader, COLUMN(row, CONTEXT)),
                          loader_node(loader, COLUMN(row, NODE))};
    return intern_find(&loader->profile->tallies, &tally, sizeof(tally));
}

/* `traces` has the tally of each trace, or is NULL if the run has been loaded as sums. */
static void get_wakings(struct loader *loader, const struct run *run, const uint32_t *traces,
                        size_t count)
{
    struct store *store = loader->store;
    if (!(loader->details & LOAD_WAKERS))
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
                                .waker = loader_waker(loader, COLUMN(row, 4)),
                                .start = loader_waker(loader, COLUMN(row, 5))};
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
        if (tally != NO_TALLY)
            profile_add_moment(profile, tally, (uint64_t)COLUMN(row, SAMPLES), CPU_UNKNOWN);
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
        profile_end_tick(profile, COLUMN(row, 0), db_below(store, COLUMN(row, 1), 2));
    size_t ticks = profile->ticks.count - first;
    DB_FOR (row, store, "SELECT trace, tick, ticks, cpu FROM spell WHERE run = ? ORDER BY number",
            run) {
        uint32_t trace = db_below(store, COLUMN(row, 0), count),
                 tick = db_below(store, COLUMN(row, 1), ticks);
        uint32_t length = db_below(store, COLUMN(row, 2), ticks - tick + 1);
        samples -= db_below(store, length, samples + 1);
        if (profile->timeline.count + length > MOST_MOMENTS)
            store_fail(store,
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
        db_unpack(store, row, 6, usage.delays, DELAY_BUCKETS);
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
    struct batching batching = batching_of(db_below(store, run.rounds, UINT32_MAX));
    uint64_t before = profile->samples;
    loader->host = loader->details & LOAD_HOSTS ? run.host : NO_STRING;
    if ((loader->details & LOAD_IDS) && !(run.lacks & FACT_ORDER)) {
        get_traces(loader, &run, &batching);
    } else {
        get_sums(loader, &run, &batching);
        run.lacks |= FACT_ORDER | FACT_PIDS | FACT_TIDS | FACT_USAGE;
    }
    DB_FOR (row, store, "SELECT address, pid, shift, longest FROM queue WHERE run = ?",
            VALUES(NUMBER(run.id))) {
        struct lock_id lock = {(uint64_t)COLUMN(row, 0), (uint64_t)COLUMN(row, 1)};
        struct queue queue = {.shift = db_below(store, COLUMN(row, 2), 32)};
        db_unpack(store, row, 3, queue.longest, QUEUE_STRETCHES);
        queue_append(intern_slot(&profile->queues, &lock, sizeof(lock), NULL), profile->rounds,
                     &queue);
    }
    if (loader->details & LOAD_CONNECTIONS)
        DB_FOR (row, store, "SELECT session, longest, seen FROM age WHERE run = ?",
                VALUES(NUMBER(run.id)))
            profile_note_age(
                profile, loader_session(loader, COLUMN(row, 0)),
                (struct age){MIN(COLUMN(row, 1), LATEST), MAX(MIN(COLUMN(row, 2), LATEST), 0)});
    if (profile->samples - before != (uint64_t)run.samples)
        db_fail_as_corrupt(store);
    profile_add_rounds(profile, &batching);
    loader_incidents(loader, &run);
    VEC_PUSH(profile->runs, run);
}

/* Only a whole run can be checked, so it is loaded into a profile of its own and cut there. */
static void get_part(struct loader *loader, struct run run)
{
    AUTO_PROFILE struct profile *part = profile_create(true);
    CLEANUP(loader_deinit) struct loader aside;
    loader_init(&aside, loader->store, part, loader->details | LOAD_IDS);
    get_run(&aside, (struct run){
                        .id = run.id,
                        .host = profile_add_string(part, profile_string(loader->profile, run.host)),
                        .rounds = run.whole.rounds,
                        .samples = run.whole.samples});
    if (loader->store->failed)
        return;
    profile_keep_ticks(part, (uint32_t)run.whole.first_tick, (uint32_t)run.rounds);
    if (part->samples != (uint64_t)run.samples)
        db_fail_as_corrupt(loader->store);
    profile_absorb(loader->profile, part, &(struct derivation){0});
    run.whole = (__typeof__(run.whole)){0};
    VEC_PUSH(loader->profile->runs, run);
}

void sqlite_load(struct store *store, const struct run *runs, size_t count, struct profile *profile,
                 unsigned details, run_count_list *apart)
{
    CLEANUP(loader_deinit) struct loader loader;
    loader_init(&loader, store, profile, details);
    loader.apart = apart;
    /* A writer is in no transaction between its runs, so others may have dropped what it listed. */
    bool is_writer = !db_is_in_transaction(store);
    if (is_writer)
        db_script(store, "BEGIN");
    for (size_t i = 0; i < count && !store->failed; i++)
        if (!is_writer ||
            db_number(store, "SELECT 1 FROM run WHERE id = ?", VALUES(NUMBER(runs[i].id))))
            (runs[i].whole.rounds ? get_part : get_run)(&loader, runs[i]);
    if (is_writer)
        db_finish(store);
}
