#include "store/sqlite/hooks.h"

#include "store/sqlite/schema.h"
#include "util/clock.h"

#define RUN_COLUMN(name) ", " #name
#define RUN_READ(name) run.name = sqlite3_column_int64(row, column++);

// clang-format off
#define LIST_RUNS                                                                             \
    "SELECT name, " TEXT_OF("host") ", " TEXT_OF("build_id") ", " TEXT_OF("label") ", "       \
    TEXT_OF("settings") ", run.id, cpu_use, delays" RUN_NUMBERS(RUN_COLUMN)                   \
    " FROM run LEFT JOIN program ON program.id = run.program ORDER BY started, run.id"
// clang-format on

/* Cuts a run down to its rounds between those times. Returns false if it has none. */
static bool narrow(struct store *store, struct run *run, int64_t from, int64_t to)
{
    int64_t first = 0, last = -1, began = 0, ended = 0;
    /* An imported dump has no times in its ticks, and is taken whole. */
    DB_FOR (row, store,
            "SELECT min(number), max(number), min(time), max(time) FROM tick WHERE run = ?1 AND "
            "CASE WHEN time THEN time ELSE ?4 END BETWEEN ?2 AND ?3 GROUP BY run",
            VALUES(NUMBER(run->id), NUMBER(from), NUMBER(to), NUMBER(run->started))) {
        first = sqlite3_column_int64(row, 0);
        last = sqlite3_column_int64(row, 1);
        began = sqlite3_column_int64(row, 2);
        ended = sqlite3_column_int64(row, 3);
    }
    if (first < 0 || last >= MIN(run->rounds, UINT32_MAX) || began < 0 || ended < 0 ||
        ended > LATEST)
        db_fail_as_corrupt(store);
    if (store->failed || last < first || last - first + 1 == run->rounds)
        return last >= first;

    int64_t samples = db_number(
        store,
        "SELECT total(min(tick + ticks, ?3 + 1) - max(tick, ?2)) FROM spell WHERE run = ?1 AND tick <= ?3 AND tick + ticks > ?2",
        VALUES(NUMBER(run->id), NUMBER(first), NUMBER(last)));
    /* A part is a run with a uid of its own, the same each time. Only the whole has a cost.
     */
    struct run part = *run;
    part.whole = (__typeof__(part.whole)){first, run->rounds, run->samples};
    part.uid = (int64_t)((uint64_t)run->uid + ((uint64_t)first << 32 | (uint64_t)last) + 1);
    part.lacks |= FACT_USAGE;
    part.started = began;
    part.elapsed =
        MIN(ended - began, LATEST / MICROSECOND) * MICROSECOND + run->elapsed / run->rounds;
    part.rounds = last - first + 1;
    part.samples = samples;
    part.cpu_time = part.reused = part.asleep = part.stopped = part.truncated = 0;
    part.dropped_ticks = part.pauses = part.median_pause = part.longest_pause = 0;
    memset(part.cpu_use, 0, sizeof(part.cpu_use));
    memset(part.delays, 0, sizeof(part.delays));
    *run = part;
    return true;
}

void sqlite_list(struct store *store, const struct selector *selector, struct profile *profile,
                 run_list *runs)
{
    size_t first = runs->count;
    int64_t from, to;
    bool cuts = selector_window(selector, &from, &to);
    DB_FOR (row, store, LIST_RUNS, NULL) {
        struct run run = {0};
        int column = 0;
        uint32_t *strings[] = {&run.executable, &run.host, &run.build_id, &run.label,
                               &run.settings};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            *strings[i] = profile_add_clean(profile, db_text(row, column++));
        RUN_READ(id)
        db_unpack(store, row, column++, run.cpu_use, CPU_BUCKETS);
        db_unpack(store, row, column++, run.delays, DELAY_BUCKETS);
        RUN_NUMBERS(RUN_READ)
        if ((uint64_t)run.started > (uint64_t)LATEST || (uint64_t)run.elapsed > (uint64_t)LATEST)
            db_fail_as_corrupt(store);
        if (!selector_matches(selector, profile, &run) ||
            (cuts && !(run.lacks & FACT_ORDER) && !narrow(store, &run, from, to)))
            continue;
        runs->count = selector->last ? first : runs->count;
        VEC_PUSH(*runs, run);
    }
}
