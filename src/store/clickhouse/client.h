/*
 * Statements on a fleet's server. They do nothing once the store has failed. Each statement can be
 * sent twice with no harm, and is sent again if the connection is lost.
 */
#pragma once

#include "store/clickhouse/http.h"
#include "store/clickhouse/rows.h"

struct client {
    struct address address;
    struct http *http;
    bool knows_columns, has_later_columns; /* of the table of tallies; see dictionary.c */
    bool lacks_database;                   /* it may not have been created yet */
    /* The parameters of every request, and what a SELECT adds. They are chosen at the first call.
     */
    struct text settings, read_settings;
    struct definitions definitions; /* all that have been read */
    bool has_lost_rows;             /* some of those were missing, and the user has been told */
    struct row_cache runs;          /* the counts that were fetched last */
};

static inline struct client *client_of(const struct store *store)
{
    return store->connection;
}

/* Runs a statement that gives no rows. */
void client_run(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the rows in `answer`, and returns a cursor on them. There are none after a failure. */
struct cursor client_select(struct store *store, struct text *answer, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Does nothing if there are no rows. */
void client_insert(struct store *store, const char *table, const char *columns,
                   const struct text *rows);
/*
 * Fetches the rows whose keys have been added to the cache since the last time. `query` gives the
 * key and then columns as in `layout` (see cursor_skip). " IN (KEY, ...)" is appended to it.
 */
void client_fetch(struct store *store, struct row_cache *cache, const char *query,
                  const char *layout);
/* The same with a whole query. Rows whose keys the cache lacks are passed over. */
void client_fill(struct store *store, struct row_cache *cache, const char *query,
                 const char *layout);

/* Appends an expression for that text, whatever is in it. */
void sql_add_text(struct text *sql, const char *text);
