/* Puts runs into the fleet's store, and drops old ones from it. */
#include "store/clickhouse/hooks.h"

#include "activity/judge.h"
#include "store/clickhouse/dictionary.h"
#include "store/clickhouse/select.h"
#include "store/clickhouse/tables.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* A server takes at most 100 partitions, which are weeks, in one insert. */
#define LONGEST_INSERT (INT64_C(365) * 86400 * SECOND / MICROSECOND)

/* A run that was dropped counts too, so that it is not sent again. */
void clickhouse_find(struct store *store, const struct profile *profile, const run_list *runs,
                     bool *is_there)
{
    CLEANUP(intern_deinit) struct intern uids = {0};
    for (size_t done = 0, taken; done < runs->count; done += taken) {
        taken = runs->count - done;
        AUTO_FREE char *filter = filter_around(profile, runs->items + done, &taken);
        AUTO_FREE struct text answer = {0};
        struct cursor row = client_select(store, &answer, "SELECT uid FROM runs WHERE %s", filter);
        while (cursor_has_more(&row))
            intern_add(&uids, &(uint64_t){cursor_number(&row, sizeof(uint64_t))}, sizeof(uint64_t));
    }
    VEC_FOR (run, *runs)
        is_there[run - runs->items] =
            intern_find(&uids, &run->uid, sizeof(run->uid)) != INTERN_NONE;
}

/* A run keeps the id from its host's store. One that had none takes the second at which it began.
 */
int64_t clickhouse_id_of(struct store *store, const struct run *run)
{
    (void)store;
    return run->id ? run->id : run->started / (SECOND / MICROSECOND);
}

/* One count of a run, under its tally's hash. */
struct entry {
    bool is_running;
    uint64_t hash;
    struct count count;
};
typedef VEC(struct entry) entry_list;

struct sender {
    struct store *store;
    const struct profile *profile;
    struct verdict *verdicts; /* by tally, as are the hashes */
    uint64_t *hashes;
    entry_list entries; /* of the run at hand */
    uint64_t by_activity[ACTIVITY_COUNT];
    struct text rows;
};

static void add_entry(struct sender *sender, uint32_t tally, const struct count *count)
{
    bool is_running = profile_tally(sender->profile, tally)->context.state == STATE_RUNNING;
    VEC_PUSH(sender->entries, (struct entry){is_running, sender->hashes[tally], *count});
    sender->by_activity[sender->verdicts[tally].activity] += count->samples;
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->is_running != b->is_running ? COMPARE(a->is_running, b->is_running)
                                          : COMPARE(a->hash, b->hash);
}

/* The sleepers come first, as a search for stalls reads no others. Returns their number. */
static size_t tidy_entries(entry_list *entries)
{
    VEC_SORT(*entries, compare_entries);
    size_t kept = 0, sleepers = 0;
    VEC_FOR (entry, *entries) {
        if (kept && entries->items[kept - 1].hash == entry->hash) {
            count_add(&entries->items[kept - 1].count, &entry->count);
        } else {
            entries->items[kept++] = *entry;
            sleepers += !entry->is_running;
        }
    }
    entries->count = kept;
    return sleepers;
}

static void put_spread(struct text *rows, const struct run *run, const struct count *count)
{
    struct batching batching = batching_of((uint64_t)run->rounds);
    struct packed packed = pack_batches(count, (uint64_t)run->rounds, &batching);
    rows_put_bytes(rows, packed.bytes, packed.size);
}

#define PUT_ARRAY(rows, list, item, ...)                                                           \
    do {                                                                                           \
        text_add_varint(rows, (list).count);                                                       \
        VEC_FOR (item, list)                                                                       \
            __VA_ARGS__;                                                                           \
    } while (0)

static void put_counts(struct sender *sender, const struct run *run)
{
    struct text *rows = &sender->rows;
    const uint64_t *by = sender->by_activity;
    ROWS_PUT(rows, uint64_t, (uint64_t)run->samples - by[ACTIVITY_IDLE]);
    ROWS_PUT(rows, uint64_t, by[ACTIVITY_CPU] + by[ACTIVITY_QUEUED] + by[ACTIVITY_RUNNING]);
    ROWS_PUT(rows, uint64_t, by[ACTIVITY_LOCK]);
    ROWS_PUT(rows, uint64_t, by[ACTIVITY_DISK]);
    size_t sleepers = tidy_entries(&sender->entries);
    ROWS_PUT(rows, uint32_t, sleepers);
    VEC_FOR (entry, sender->entries)
        if (entry->count.samples > UINT32_MAX)
            store_fail(sender->store,
                       "a stack has more than the limit of %" PRIu32 " samples in one run",
                       UINT32_MAX);
    PUT_ARRAY(rows, sender->entries, entry, ROWS_PUT(rows, uint64_t, entry->hash));
    PUT_ARRAY(rows, sender->entries, entry, ROWS_PUT(rows, uint32_t, entry->count.samples));
    PUT_ARRAY(rows, sender->entries, entry, ROWS_PUT(rows, float, entry->count.persistence));
    PUT_ARRAY(rows, sender->entries, entry, put_spread(rows, run, &entry->count));
    sender->entries.count = 0;
    memset(sender->by_activity, 0, sizeof(sender->by_activity));
}

static void put_stalls(struct text *rows, const struct profile *profile, uint32_t place)
{
    AUTO_FREE incident_list own = {0};
    VEC_FOR (incident, profile->incidents)
        if (incident->run == place)
            VEC_PUSH(own, *incident);
    PUT_ARRAY(rows, own, stall, ROWS_PUT(rows, int64_t, stall->began));
    PUT_ARRAY(rows, own, stall, ROWS_PUT(rows, int64_t, stall->ended));
    PUT_ARRAY(rows, own, stall, rows_put_string(rows, profile_string(profile, stall->reason)));
}

static void put_run(struct sender *sender, uint32_t place)
{
    struct text *rows = &sender->rows;
    struct run run = sender->profile->runs.items[place];
    run.id = clickhouse_id_of(sender->store, &run);
    for (size_t i = 0; i < COUNT_OF(run_columns); i++) {
        const void *member = (const char *)&run + run_columns[i].offset;
        if (i < RUN_STRINGS)
            rows_put_string(rows, profile_string(sender->profile, *(const uint32_t *)member));
        else
            ROWS_PUT(rows, int64_t, MAX(*(const int64_t *)member, 0));
    }
    ROWS_PUT(rows, int64_t, run.uid);
    text_add_varint(rows, CPU_BUCKETS);
    text_append(rows, (const char *)run.cpu_use, sizeof(run.cpu_use));
    text_add_varint(rows, DELAY_BUCKETS);
    text_append(rows, (const char *)run.delays, sizeof(run.delays));
    ROWS_PUT(rows, uint32_t, run.started / (SECOND / MICROSECOND));
    put_counts(sender, &run);
    put_stalls(rows, sender->profile, place);
}

static void flush(struct sender *sender)
{
    AUTO_FREE struct text columns = {0};
    tables_add_run_columns(&columns);
    text_add(&columns,
             ", time, active, running, on_locks, on_disk, sleepers, counts.tally, counts.samples, "
             "counts.persistence, counts.spread, stalls.began, stalls.ended, stalls.reason");
    client_insert(sender->store, "runs", columns.data, &sender->rows);
    text_cut(&sender->rows, 0);
}

static bool has_all(struct store *store, const struct profile *profile)
{
    AUTO_FREE bool *is_there = xcalloc(profile->runs.count, sizeof(*is_there));
    clickhouse_find(store, profile, &profile->runs, is_there);
    return !memchr(is_there, false, profile->runs.count);
}

/* For a profile of one run, `counts` may be NULL. */
void clickhouse_append_many(struct store *store, const struct profile *profile,
                            const run_count_list *counts)
{
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    AUTO_FREE uint64_t *hashes = xcalloc(profile->tallies.count, sizeof(*hashes));
    dictionary_send(store, profile, verdicts, hashes);
    struct sender sender = {store, profile, verdicts, hashes, {0}, {0}, {0}};
    for (uint32_t id = 0; !counts && id < profile->tallies.count; id++)
        if (profile_count(profile, id))
            add_entry(&sender, id, profile_full_count(profile, id));
    const struct run *runs = profile->runs.items;
    size_t next = 0;
    for (uint32_t place = 0, first = 0; place < profile->runs.count; place++) {
        if (runs[place].started - runs[first].started > LONGEST_INSERT) {
            flush(&sender);
            first = place;
        }
        for (; counts && next < counts->count && counts->items[next].run == place; next++)
            add_entry(&sender, counts->items[next].tally, &counts->items[next].count);
        put_run(&sender, place);
    }
    flush(&sender);
    /* An insert is answered with an empty 200, which anything on the way could have made up. */
    if (!has_all(store, profile))
        store_fail(store, "the server took the runs, but does not have them afterwards");
    free(sender.entries.items);
    free(sender.rows.data);
}

bool clickhouse_repair(struct store *store, const struct profile *profile)
{
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    AUTO_FREE uint64_t *hashes = xcalloc(profile->tallies.count, sizeof(*hashes));
    return dictionary_send(store, profile, verdicts, hashes);
}

bool clickhouse_append(struct store *store, const struct profile *profile)
{
    bool is_new = !has_all(store, profile);
    if (is_new)
        clickhouse_append_many(store, profile, NULL);
    else
        clickhouse_repair(store, profile);
    return is_new;
}

void clickhouse_prune(struct store *store, const char *host, const char *executable, int64_t before)
{
    AUTO_FREE struct text whose = {0};
    sql_add_text(&whose, host);
    text_add(&whose, " AND executable = ");
    sql_add_text(&whose, executable);
    client_run(store,
               "INSERT INTO runs (host, executable, started, uid, time, dropped) "
               "SELECT host, executable, started, uid, time, toUInt8(1) FROM runs FINAL "
               "WHERE host = %s AND started < %" PRId64 " AND label = '' AND dropped = 0",
               whose.data, MAX(before, 0));
}
