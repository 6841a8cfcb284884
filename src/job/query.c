#include "job/query.h"

#include "job/merge.h"
#include "util/interrupt.h"
#include "write/table.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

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

static bool query(const char *path, const char *sql, const struct printout *out,
                  struct error *error)
{
    CLEANUP(store_close) struct store store;
    if (!store_open(&store, path, STORE_QUERY, error))
        return false;
    sqlite3_set_authorizer(store.db, allow_only_reading, NULL);
    sqlite3_progress_handler(store.db, STEPS_BETWEEN_LOOKS, is_interrupted, NULL);
    sqlite3_limit(store.db, SQLITE_LIMIT_LENGTH, MOST_BYTES);
    int status = SQLITE_OK;
    while (*sql && status == SQLITE_OK) {
        sqlite3_stmt *rows = NULL;
        status = sqlite3_prepare_v2(store.db, sql, -1, &rows, &sql);
        if (rows)
            status = sqlite3_stmt_readonly(rows) ? write_rows(rows, out) : SQLITE_AUTH;
        sqlite3_finalize(rows);
    }
    if (status == SQLITE_TOOBIG)
        fail(error, "the answer is over %d MiB; add a LIMIT", MOST_BYTES >> 20);
    else if (status != SQLITE_OK)
        fail(error, "sql: %s",
             status == SQLITE_AUTH ? "it is read-only; only SELECT is allowed"
                                   : sqlite3_errmsg(store.db));
    return status == SQLITE_OK;
}

static bool query_copy(const source_list *sources, const struct input_settings *settings,
                       const char *sql, const struct printout *out, struct error *error)
{
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder = xasprintf("%s/pmp-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return fail(error, "cannot make %s: %s", folder, strerror(errno));
    AUTO_FREE char *path = xasprintf("%s/samples.db", folder);
    bool answered = merge_into(path, sources, settings, &(struct outputs){0}, false, error) &&
                    query(path, sql, out, error);
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        AUTO_FREE char *file = xasprintf("%s%s", path, suffixes[i]);
        unlink(file);
    }
    rmdir(folder);
    return answered;
}

bool query_sources(const source_list *sources, const struct input_settings *settings,
                   const char *sql, const struct printout *out, struct error *error)
{
    const struct source *first = sources->items;
    bool is_whole_store = sources->count == 1 && first->is_store && !first->is_fleet &&
                          !first->selector.last && !first->selector.conditions.count;
    return is_whole_store && !debug_options_given(&settings->sample->debug)
               ? query(first->path, sql, out, error)
               : query_copy(sources, settings, sql, out, error);
}
