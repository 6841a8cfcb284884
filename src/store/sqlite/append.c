#include "store/sqlite/hooks.h"

#include "store/sqlite/appender.h"
#include "store/sqlite/schema.h"

#include <stdlib.h>

/* Only this many of a run's wakings name their thread: those that ended the most samples. */
enum { MOST_NAMED_WAKINGS = 200 };

typedef VEC(struct entry) entry_list;

static struct packed pack_entry(const struct profile *profile, const struct entry *entry)
{
    return pack_batches(&entry->count, profile->rounds, &profile->batching);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    return a->node != b->node ? COMPARE(a->node, b->node) : COMPARE(a->context, b->context);
}

#define ENTRY_VALUES(set, entry, packed)                                                           \
    VALUES(NUMBER(set), NUMBER((entry)->node), NUMBER((entry)->context),                           \
           NUMBER((entry)->count.samples), NUMBER((entry)->count.persistence),                     \
           BLOB((packed).bytes, (packed).size))

static bool is_same_set(const struct appender *appender, int64_t set, const entry_list *entries)
{
    bool equal = db_number(appender->store, "SELECT count(*) FROM entry WHERE sheet = ?",
                           VALUES(NUMBER(set))) == (int64_t)entries->count;
    VEC_FOR (entry, *entries) {
        struct packed packed = pack_entry(appender->profile, entry);
        equal = equal && db_number(appender->store,
                                   "SELECT 1 FROM entry WHERE (sheet, node, context, samples, "
                                   "persistence) = (?, ?, ?, ?, ?) AND batches IS ?",
                                   ENTRY_VALUES(set, entry, packed));
    }
    return equal;
}

/* Runs with the same counts share one set of them. */
static int64_t put_count_set(const struct appender *appender, const entry_list *entries)
{
    struct store *store = appender->store;
    if (!entries->count)
        return 0;
    int64_t digest = intern_hash(entries->items, entries->count * sizeof(*entries->items));
    int64_t set =
        db_number(store, "SELECT max(id) FROM sheet WHERE digest = ?", VALUES(NUMBER(digest)));
    if (set && is_same_set(appender, set, entries))
        return set;
    set = db_insert(store, "INSERT INTO sheet VALUES(NULL, ?)", VALUES(NUMBER(digest)));
    VEC_FOR (entry, *entries) {
        struct packed packed = pack_entry(appender->profile, entry);
        db_insert(store, "INSERT INTO entry VALUES(?, ?, ?, ?, ?, ?)",
                  ENTRY_VALUES(set, entry, packed));
    }
    return set;
}

/* The sleepers get a set of their own, because it is likely to be the same in the next run. */
static void put_counts(const struct appender *appender, const entry_list *tallies, int64_t sets[2])
{
    AUTO_FREE entry_list sorted = {0}, steady = {0}, varying = {0};
    VEC_FOR (entry, *tallies)
        VEC_PUSH(sorted, *entry);
    VEC_SORT(sorted, compare_entries);
    for (size_t i = 0; i < sorted.count;) {
        struct entry sum = sorted.items[i++];
        while (i < sorted.count && compare_entries(&sum, &sorted.items[i]) == 0)
            count_add(&sum.count, &sorted.items[i++].count);
        bool runs = db_number(appender->store, "SELECT state FROM context WHERE id = ?",
                              VALUES(NUMBER(sum.context))) == STATE_RUNNING;
        if (runs || pack_entry(appender->profile, &sum).size)
            VEC_PUSH(varying, sum);
        else
            VEC_PUSH(steady, sum);
    }
    sets[0] = put_count_set(appender, &steady);
    sets[1] = put_count_set(appender, &varying);
}

#define RUN_PLACE(name) ", ?"
#define RUN_VALUE(name) , NUMBER(run->name)

static void put_run(struct appender *appender, const struct run *run, const int64_t sets[2])
{
    const struct profile *profile = appender->profile;
    int64_t program =
        db_intern(appender->store, "SELECT id FROM program WHERE (name, version) = (?, ?)",
                  "INSERT INTO program VALUES(NULL, ?, ?)",
                  VALUES(TEXT(profile_string(profile, run->executable)),
                         TEXT(profile_string(profile, run_version(run)))));
    struct packed cpu_use = pack_numbers(run->cpu_use, CPU_BUCKETS),
                  delays = pack_numbers(run->delays, DELAY_BUCKETS);
    appender->run = db_insert(
        appender->store,
        "INSERT INTO run VALUES(nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?" RUN_NUMBERS(RUN_PLACE) ")",
        VALUES(NUMBER(appender->run), NUMBER(program), put_string(appender, run->host),
               put_string(appender, run->build_id), put_string(appender, run->label),
               put_string(appender, run->settings), NUMBER(sets[0]), NUMBER(sets[1]),
               BLOB(cpu_use.bytes, cpu_use.size),
               BLOB(delays.bytes, delays.size) RUN_NUMBERS(RUN_VALUE)));
    for (uint32_t id = 0; id < profile->sessions.count; id++)
        if (appender->sessions[id] && profile_age(profile, id).length)
            db_insert(appender->store, "INSERT OR REPLACE INTO age VALUES(?, ?, ?, ?)",
                      VALUES(NUMBER(appender->run), NUMBER(appender->sessions[id]),
                             NUMBER(profile_age(profile, id).length),
                             NUMBER(profile_age(profile, id).seen)));
    for (uint32_t id = 0; id < profile->queues.count; id++) {
        const struct lock_id *lock = intern_key(&profile->queues, id);
        const struct queue *queue = intern_value(&profile->queues, id);
        struct packed longest = pack_numbers(queue->longest, QUEUE_STRETCHES);
        db_insert(appender->store, "INSERT INTO queue VALUES(?, ?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(lock->pid), NUMBER(lock->address),
                         NUMBER(queue->shift), BLOB(longest.bytes, longest.size)));
    }
}

static int64_t put_waker(struct appender *appender, const struct waker *waker)
{
    if (!waker->kind)
        return 0;
    return db_intern(
        appender->store,
        "SELECT id FROM waker WHERE (kind, tid, name, node, session) = (?, ?, ?, ?, ?)",
        "INSERT INTO waker VALUES(NULL, ?, ?, ?, ?, ?)",
        VALUES(NUMBER(waker->kind), NUMBER(waker->tid), put_string(appender, waker->name),
               NUMBER(put_node(appender, waker->node)),
               NUMBER(put_session(appender, waker->session))));
}

static int compare_wakings(const void *left, const void *right, void *profile)
{
    const struct waking_sum *a = profile_waking_sum(profile, *(const uint32_t *)left),
                            *b = profile_waking_sum(profile, *(const uint32_t *)right);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(b->total, a->total);
}

static void put_wakings(struct appender *appender, const struct entry *tallies, bool has_traces)
{
    const struct profile *profile = appender->profile;
    AUTO_FREE VEC(uint32_t) order = {0};
    for (uint32_t id = 0; id < profile->wakings.count; id++)
        if (profile_tally(profile, profile_waking(profile, id)->tally)->context.activity !=
            ACTIVITY_IDLE)
            VEC_PUSH(order, id);
    VEC_SORT_WITH(order, compare_wakings, profile);

    CLEANUP(intern_deinit) struct intern rows;
    intern_init(&rows, sizeof(struct waking_sum));
    size_t named = 0;
    VEC_FOR (id, order) {
        struct waking waking = *profile_waking(profile, *id);
        if (waking.waker.tid && ++named > MOST_NAMED_WAKINGS)
            waking = waking_made_anonymous(&waking);
        const struct entry *entry = &tallies[waking.tally];
        int64_t waker = put_waker(appender, &waking.waker),
                start = put_waker(appender, &waking.start);
        int64_t key[] = {entry->node, entry->context, has_traces ? waking.tally : 0, waking.resumed,
                         waker,       start,          has_traces ? waking.tick : 0};
        waking_sum_add(intern_slot(&rows, key, sizeof(key), NULL),
                       profile_waking_sum(profile, *id));
    }
    for (uint32_t id = 0; id < rows.count; id++) {
        const int64_t *key = intern_key(&rows, id);
        const struct waking_sum *sum = intern_value(&rows, id);
        db_insert(appender->store,
                  "INSERT INTO waking VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(key[0]), NUMBER(key[1]), NUMBER(key[2]),
                         NUMBER(key[3]), NUMBER(key[4]), NUMBER(key[5]), NUMBER(key[6]),
                         NUMBER(sum->waits), NUMBER(sum->samples), NUMBER(sum->longer_waits),
                         NUMBER(sum->total), NUMBER(sum->longest)));
    }
}

static void put_traces(const struct appender *appender, const entry_list *tallies)
{
    const struct profile *profile = appender->profile;
    AUTO_FREE VEC(uint64_t) addresses = {0};
    AUTO_FREE frame_list stack = {0};
    for (uint32_t id = 0; id < tallies->count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        const struct entry *entry = &tallies->items[id];
        struct packed batches = pack_entry(profile, entry);
        profile_stack(profile, tally->node, &stack);
        addresses.count = 0;
        VEC_FOR (frame, stack)
            VEC_PUSH(addresses, profile_frame(profile, *frame)->address);
        db_insert(appender->store, "INSERT INTO trace VALUES(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(id), NUMBER(entry->node),
                         NUMBER(entry->context), NUMBER(entry->count.samples),
                         NUMBER(entry->count.persistence), BLOB(batches.bytes, batches.size),
                         NUMBER(tally->context.pid), NUMBER(tally->context.tid),
                         BLOB(addresses.items, addresses.count * sizeof(uint64_t))));
    }
}

/* Samples of one trace in consecutive rounds. */
struct stretch {
    uint32_t trace, tick, ticks, cpu;
};

static void put_history(const struct appender *appender)
{
    const struct profile *profile = appender->profile;
    AUTO_FREE VEC(struct stretch) stretches = {0};
    AUTO_FREE size_t *latest = xcalloc(profile->tallies.count, sizeof(*latest)); /* plus one */
    VEC_FOR (moment, profile->timeline) {
        struct stretch *last = latest[moment->tally] && stretches.items
                                   ? &stretches.items[latest[moment->tally] - 1]
                                   : NULL;
        if (last && last->tick + last->ticks == moment->tick && last->cpu == moment->cpu) {
            last->ticks++;
        } else {
            VEC_PUSH(stretches, (struct stretch){moment->tally, moment->tick, 1, moment->cpu});
            latest[moment->tally] = stretches.count;
        }
    }
    VEC_FOR (stretch, stretches)
        db_insert(appender->store, "INSERT INTO spell VALUES(?, ?, ?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(stretch - stretches.items),
                         NUMBER(stretch->trace), NUMBER(stretch->tick), NUMBER(stretch->ticks),
                         NUMBER(stretch->cpu)));
    VEC_FOR (tick, profile->ticks)
        db_insert(appender->store, "INSERT INTO tick VALUES(?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(tick - profile->ticks.items),
                         NUMBER(tick->time), NUMBER(tick->rounds)));
    for (uint32_t id = 0; id < profile->usages.count; id++) {
        const struct thread_id *thread = intern_key(&profile->usages, id);
        const struct usage *usage = intern_value(&profile->usages, id);
        struct packed delays = pack_numbers(usage->delays, DELAY_BUCKETS);
        db_insert(appender->store, "INSERT INTO usage VALUES(?, ?, ?, ?, ?, ?, ?, ?)",
                  VALUES(NUMBER(appender->run), NUMBER(thread->pid), NUMBER(thread->tid),
                         NUMBER(usage->watched), NUMBER(usage->on_cpu), NUMBER(usage->queued),
                         NUMBER(usage->slices), BLOB(delays.bytes, delays.size)));
    }
}

int64_t sqlite_id_of(struct store *store, const struct run *run)
{
    return db_number(store, "SELECT id FROM run WHERE uid = ?", VALUES(NUMBER(run->uid)));
}

void sqlite_find(struct store *store, const struct profile *profile, const run_list *runs,
                 bool *is_there)
{
    (void)profile;
    VEC_FOR (run, *runs)
        is_there[run - runs->items] = sqlite_id_of(store, run) != 0;
}

/* An id of 0 takes the next that is free. */
static void put_all(struct store *store, const struct profile *profile, int64_t id)
{
    const struct run *run = &profile->runs.items[0];
    AUTO_FREE int64_t *strings = xcalloc(profile->strings.count, sizeof(*strings));
    AUTO_FREE int64_t *frames = xcalloc(profile->frames.count, sizeof(*frames));
    AUTO_FREE int64_t *nodes = xcalloc(2UL * profile->nodes.count, sizeof(*nodes));
    AUTO_FREE int64_t *sessions = xcalloc(profile->sessions.count, sizeof(*sessions));
    struct appender appender = {
        store, profile, id, strings, frames, nodes, nodes + profile->nodes.count, sessions};

    AUTO_FREE entry_list tallies = {0};
    for (uint32_t tally = 0; tally < profile->tallies.count; tally++)
        VEC_PUSH(tallies, put_tally(&appender, tally));
    int64_t sets[2];
    put_counts(&appender, &tallies, sets);
    put_run(&appender, run, sets);
    VEC_FOR (incident, profile->incidents)
        db_insert(store, "INSERT INTO incident VALUES(?, ?, ?, ?, nullif(?, ''), nullif(?, ''))",
                  VALUES(NUMBER(appender.run), NUMBER(incident->began), NUMBER(incident->ended),
                         TEXT(profile_string(profile, incident->reason)),
                         TEXT(profile_string(profile, incident->output)),
                         TEXT(profile_string(profile, incident->kind))));
    if (tallies.count)
        put_wakings(&appender, tallies.items, !(run->lacks & FACT_ORDER));
    if (!(run->lacks & FACT_ORDER)) {
        put_traces(&appender, &tallies);
        put_history(&appender);
    }
}

bool sqlite_append(struct store *store, const struct profile *profile)
{
    if (sqlite_id_of(store, profile->runs.items))
        return false;
    schema_begin_writing(store);
    bool is_new =
        !sqlite_id_of(store, profile->runs.items); /* another writer may have been first */
    if (is_new)
        put_all(store, profile, 0);
    return db_finish(store) && is_new;
}

void sqlite_replace(struct store *store, const struct profile *profile)
{
    static const char *const deletions[] = {
        "DELETE FROM run WHERE id = ?",      "DELETE FROM queue WHERE run = ?",
        "DELETE FROM tick WHERE run = ?",    "DELETE FROM trace WHERE run = ?",
        "DELETE FROM spell WHERE run = ?",   "DELETE FROM usage WHERE run = ?",
        "DELETE FROM age WHERE run = ?",     "DELETE FROM waking WHERE run = ?",
        "DELETE FROM incident WHERE run = ?"};
    const struct run *run = &profile->runs.items[0];
    schema_begin_writing(store);
    if (sqlite_id_of(store, run)) { /* another writer may have dropped it */
        for (size_t i = 0; i < COUNT_OF(deletions); i++)
            db_number(store, deletions[i], VALUES(NUMBER(run->id)));
        put_all(store, profile, run->id);
    }
    db_finish(store);
}
