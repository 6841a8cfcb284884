#include "fleet/send.h"

#include "activity/judge.h"
#include "fleet/definitions.h"
#include "fleet/rows.h"
#include "fleet/tables.h"
#include "store/schema.h"
#include "util/clock.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_HOSTS_ASKED = 500 };
/* A server takes at most 100 partitions, which are weeks, in one insert. */
#define LONGEST_INSERT (INT64_C(365) * 86400 * SECOND / MICROSECOND)

/* Adds the uids that the fleet has for those hosts and that time. Returns how many runs that
 * covers. */
static size_t ask_for_uids(struct fleet *fleet, const struct profile *profile,
                           const struct run *runs, size_t count, struct intern *known)
{
    CLEANUP(intern_deinit) struct intern hosts = {0};
    AUTO_FREE struct text names = {0}, answer = {0};
    size_t taken = 0;
    for (; taken < count && hosts.count < MOST_HOSTS_ASKED; taken++) {
        uint32_t before = hosts.count;
        if (intern_add(&hosts, &runs[taken].host, sizeof(uint32_t)) < before)
            continue;
        text_add(&names, before ? "," : "");
        sql_add_text(&names, profile_string(profile, runs[taken].host));
    }
    fleet_select(fleet, &answer,
                 "SELECT uid FROM runs WHERE host IN (%s) AND started BETWEEN %" PRId64
                 " AND %" PRId64,
                 names.data, runs[0].started, runs[taken - 1].started);
    for (struct cursor row = cursor_on(fleet, &answer); cursor_has_more(&row);)
        intern_add(known, &(uint64_t){cursor_number(&row, sizeof(uint64_t))}, sizeof(uint64_t));
    return taken;
}

void fleet_keep_lacking(struct fleet *fleet, const struct profile *profile, run_list *runs)
{
    CLEANUP(intern_deinit) struct intern known = {0};
    for (size_t done = 0; done < runs->count;)
        done += ask_for_uids(fleet, profile, runs->items + done, runs->count - done, &known);
    size_t kept = 0;
    VEC_FOR (run, *runs)
        if (intern_find(&known, &run->uid, sizeof(run->uid)) == INTERN_NONE)
            runs->items[kept++] = *run;
    runs->count = kept;
}

int64_t fleet_id_of(const struct run *run)
{
    return run->id ? run->id : run->started / (SECOND / MICROSECOND);
}

/* A count of a run, by what the fleet knows of it. */
struct entry {
    bool is_running;
    uint64_t hash;
    struct count count;
};
typedef VEC(struct entry) entry_list;

struct sender {
    struct fleet *fleet;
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

/* An empty spread is an even one. */
static void put_spread(struct text *rows, const struct run *run, const struct count *count)
{
    struct count even = *count;
    struct batching batching = batching_of((uint64_t)run->rounds);
    schema_spread_evenly(&even, (uint64_t)run->rounds, &batching);
    struct packed packed = schema_pack(count->batches, BATCHES);
    rows_put_bytes(rows, packed.bytes, memcmp(&even, count, sizeof(even)) == 0 ? 0 : packed.size);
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
            fleet_fail(sender->fleet,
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
    run.id = fleet_id_of(&run);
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
    fleet_insert(sender->fleet, "runs", columns.data, &sender->rows);
    text_cut(&sender->rows, 0);
}

void fleet_send(struct fleet *fleet, const struct profile *profile, const run_count_list *counts)
{
    AUTO_FREE struct verdict *verdicts = activity_judge(profile);
    AUTO_FREE uint64_t *hashes = definitions_send(fleet, profile, verdicts);
    struct sender sender = {fleet, profile, verdicts, hashes, {0}, {0}, {0}};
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
    free(sender.entries.items);
    free(sender.rows.data);
}

void fleet_prune(struct fleet *fleet, const char *host, const char *executable, int64_t before)
{
    AUTO_FREE struct text whose = {0};
    sql_add_text(&whose, host);
    text_add(&whose, " AND executable = ");
    sql_add_text(&whose, executable);
    fleet_run(fleet,
              "INSERT INTO runs (host, executable, started, uid, time, dropped) "
              "SELECT host, executable, started, uid, time, toUInt8(1) FROM runs FINAL "
              "WHERE host = %s AND started < %" PRId64 " AND label = '' AND dropped = 0",
              whose.data, MAX(before, 0));
}
