/*
 * Statements on an open store. They do nothing once the store has failed. A statement is prepared
 * once, and is known by the address of its text.
 */
#pragma once

#include "store/common.h"

#include <sqlite3.h>

struct database {
    sqlite3 *handle;
    struct intern statements;
    /* Where no lock can be taken: the file, and when it was last written to as it was opened. */
    char *unlocked_path;
    int64_t unlocked_stamp;
};

static inline struct database *db_of(const struct store *store)
{
    return store->connection;
}

struct value {
    enum { VALUE_END, VALUE_NUMBER, VALUE_TEXT, VALUE_BLOB } type;
    int64_t number; /* or the size of a blob; one of size 0 is NULL */
    const void *bytes;
};
#define NUMBER(n) ((struct value){VALUE_NUMBER, (int64_t)(n), NULL})
#define TEXT(string) ((struct value){VALUE_TEXT, 0, string})
#define BLOB(bytes, size) ((struct value){VALUE_BLOB, (int64_t)(size), bytes})
#define VALUES(...) ((const struct value[]){__VA_ARGS__, {0}})

/* Fails with SQLite's latest error, and what can be done about it. */
void db_fail_as_sqlite(struct store *store);
void db_fail_as_corrupt(struct store *store);

/* Runs any number of statements that take no values. */
void db_script(struct store *store, const char *sql);
/* `values` may be NULL. They, and a row's columns, are borrowed until the next row. */
sqlite3_stmt *db_query(struct store *store, const char *sql, const struct value *values);
bool db_next(struct store *store, sqlite3_stmt *rows);
#define DB_FOR(row, store, sql, values)                                                            \
    for (sqlite3_stmt * (row) = db_query(store, sql, values); db_next(store, row);)
const char *db_text(sqlite3_stmt *row, int column);
#define COLUMN(row, column) sqlite3_column_int64(row, column)
/* A number from the file, which is corrupt unless that is under the limit. */
uint32_t db_below(struct store *store, int64_t number, uint64_t limit);

/* Fills `numbers` from a column that pack_numbers() made. */
void db_unpack(struct store *store, sqlite3_stmt *row, int column, uint32_t *numbers, size_t count);

/* The first column of the first row, or 0. */
int64_t db_number(struct store *store, const char *sql, const struct value *values);
/* Returns the new row's id. */
int64_t db_insert(struct store *store, const char *sql, const struct value *values);
/* The id that `find` gives; or if it gives none, that of the row which `insert` adds. */
int64_t db_intern(struct store *store, const char *find, const char *insert,
                  const struct value *values);

bool db_is_in_transaction(const struct store *store);
/* Ends the transaction, keeping it only if all went well. Returns whether it did. */
bool db_finish(struct store *store);
/* Closing the file rolls back a transaction that is still open. */
void db_close(struct database *database);
