#include "store/sqlite/hooks.h"

#include "store/sqlite/db.h"
#include "util/interrupt.h"
#include "write/table.h"

#include <stdlib.h>

enum { MOST_BYTES = 64 << 20, STEPS_BETWEEN_LOOKS = 10000 };

static int allow_only_reading(void *arg, int action, const char *name, const char *detail,
                              const char *database, const char *view)
{
    (void)arg, (void)detail, (void)database, (void)view;
    bool reads = action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                 action == SQLITE_RECURSIVE ||
                 (action == SQLITE_PRAGMA && strcasecmp(name, "table_info") == 0);
    return reads ? SQLITE_OK : SQLITE_DENY;
}

static int is_interrupted(void *arg)
{
    (void)arg;
    return interrupt_requested();
}

static size_t add_cell(struct table *table, const char *cell)
{
    AUTO_FREE struct text clean = {0};
    text_cut(&clean, 0);
    text_add_clean(&clean, cell ? cell : "");
    table_add(table, "%s", clean.data);
    return clean.length + 32; /* with what it costs to hold */
}

/* Returns SQLite's status. */
static int write_rows(sqlite3_stmt *rows, const struct printout *out)
{
    int columns = sqlite3_column_count(rows), status;
    AUTO_FREE char *sides = xcalloc((size_t)columns + 1, 1);
    CLEANUP(table_deinit) struct table table = {.sides = memset(sides, '>', (size_t)columns)};
    for (int i = 0; i < columns; i++)
        add_cell(&table, sqlite3_column_name(rows, i));
    for (size_t size = 0; (status = sqlite3_step(rows)) == SQLITE_ROW;) {
        for (int i = 0; i < columns; i++) {
            if (sqlite3_column_type(rows, i) == SQLITE_TEXT)
                sides[i] = '<';
            size += add_cell(&table, (const char *)sqlite3_column_text(rows, i));
        }
        if (size > MOST_BYTES)
            return SQLITE_TOOBIG;
    }
    if (status == SQLITE_DONE && columns)
        table_write(&table, out);
    return status == SQLITE_DONE ? SQLITE_OK : status;
}

void sqlite_query(struct store *store, const char *sql, const struct printout *out)
{
    sqlite3 *handle = db_of(store)->handle;
    sqlite3_set_authorizer(handle, allow_only_reading, NULL);
    sqlite3_progress_handler(handle, STEPS_BETWEEN_LOOKS, is_interrupted, NULL);
    sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, MOST_BYTES);
    int status = SQLITE_OK;
    while (*sql && status == SQLITE_OK) {
        sqlite3_stmt *rows = NULL;
        status = sqlite3_prepare_v2(handle, sql, -1, &rows, &sql);
        if (rows)
            status = sqlite3_stmt_readonly(rows) ? write_rows(rows, out) : SQLITE_AUTH;
        sqlite3_finalize(rows);
    }
    if (status == SQLITE_TOOBIG)
        fail(store->error, "the answer is over %d MiB; add a LIMIT", MOST_BYTES >> 20);
    else if (status != SQLITE_OK)
        fail(store->error, "sql: %s",
             status == SQLITE_AUTH ? "it is read-only; only SELECT is allowed"
                                   : sqlite3_errmsg(handle));
    store->failed = status != SQLITE_OK;
}
