#include "store/store.h"

#include "store/schema.h"

#define RUN_READ(name) run.name = sqlite3_column_int64(row, column++);

// clang-format off
#define LIST_RUNS(newer_columns)                                                              \
    "SELECT name, " TEXT_OF("host") ", " TEXT_OF("build_id") ", " TEXT_OF("label") ", "       \
    TEXT_OF("settings") ", run.id, cpu_use, delays" RUN_NUMBERS(RUN_COLUMN) newer_columns     \
    " FROM run LEFT JOIN program ON program.id = run.program ORDER BY started, run.id"
// clang-format on

void store_list(struct store *store, const struct selector *selector, struct profile *profile,
                run_list *runs)
{
    size_t first = runs->count;
    DB_FOR (row, store,
            store->format < 2 ? LIST_RUNS(", 0, 0, 0")
                              : LIST_RUNS(", capture, cpu_quota, throttled"),
            NULL) {
        struct run run = {0};
        int column = 0;
        uint32_t *strings[] = {&run.executable, &run.host, &run.build_id, &run.label,
                               &run.settings};
        for (size_t i = 0; i < COUNT_OF(strings); i++)
            *strings[i] = profile_add_clean(profile, db_text(row, column++));
        RUN_READ(id)
        schema_unpack(store, row, column++, run.cpu_use, CPU_BUCKETS);
        schema_unpack(store, row, column++, run.delays, DELAY_BUCKETS);
        RUN_NUMBERS(RUN_READ)
        RUN_READ(capture)
        RUN_READ(cpu_quota)
        RUN_READ(throttled)
        if ((uint64_t)run.started > LATEST || (uint64_t)run.elapsed > LATEST)
            db_fail_as_corrupt(store);
        if (!selector_matches(selector, profile, &run))
            continue;
        runs->count = selector->last ? first : runs->count;
        VEC_PUSH(*runs, run);
    }
}
