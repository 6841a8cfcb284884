/* A store with some of its numbers changed, through every writer; and a selector. */
#include "fuzz.h"
#include "write_all.h"

#include "store/store.h"

#include <sqlite3.h>

/* Each four bytes choose a column, a row and a value. */
static void damage(sqlite3 *db, const uint8_t *data, size_t size)
{
    static const int64_t odd[] = {-1,        INT32_MAX, UINT32_MAX, INT64_MAX,
                                  INT64_MIN, 1LL << 40, 100000};
    for (; size >= 4; data += 4, size -= 4) {
        AUTO_FREE char *choose = xasprintf(
            "SELECT printf('UPDATE OR IGNORE %%s SET %%s = %%s WHERE %%s = (SELECT %%s FROM %%s LIMIT 1 OFFSET %u)',"
            " t.name, c.name, iif(c.type = 'BLOB', 'x''%02x%02x''', '%lld'), c.name, c.name, t.name)"
            " FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table' LIMIT 1 OFFSET %u",
            data[1] % 16, data[2], data[3],
            (long long)(data[2] % 2 ? data[3] : odd[data[3] % COUNT_OF(odd)]), data[0] % 128);
        sqlite3_stmt *row;
        INSIST(sqlite3_prepare_v2(db, choose, -1, &row, NULL) == SQLITE_OK);
        if (sqlite3_step(row) == SQLITE_ROW)
            sqlite3_exec(db, (const char *)sqlite3_column_text(row, 0), NULL, NULL, NULL);
        sqlite3_finalize(row);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = as_string(data, size);
    CLEANUP(selector_deinit) struct selector parsed = {0}, all = {0};
    AUTO_ERROR struct error mistake = {0}, error = {0};
    bool problem = !selector_parse(&parsed, text, &mistake);

    /* scripts/fuzz makes this file from the fixture. */
    sqlite3 *sound;
    unlink("damaged.db");
    INSIST(sqlite3_open("../store.db", &sound) == SQLITE_OK);
    INSIST(sqlite3_exec(sound, "PRAGMA synchronous = OFF; VACUUM INTO 'damaged.db'", NULL, NULL,
                        NULL) == SQLITE_OK);
    sqlite3_close(sound);
    sqlite3_open("damaged.db", &sound);
    sqlite3_exec(sound, "PRAGMA synchronous = OFF; PRAGMA journal_mode = OFF", NULL, NULL, NULL);
    damage(sound, data, problem ? MIN(size, 16) : 0);
    sqlite3_close(sound);

    CLEANUP(store_close) struct store store;
    AUTO_PROFILE struct profile *profile = profile_create(true);
    AUTO_FREE run_list runs = {0};
    store_open(&store, "damaged.db", STORE_READ, &error);
    store_list(&store, problem ? &all : &parsed, profile, &runs);
    store_load(&store, runs.items, size % 2 ? runs.count : MIN(runs.count, 1), profile, size % 4);
    if (store_was_sound(&store) && profile->samples)
        write_all(profile);
    return 0;
}
