/*
 * Statements on an open store. The first error is kept, and makes all later calls do nothing, so a
 * caller checks only at the end. A statement is prepared once and known by its text's address.
 */
#pragma once

#include "util/error.h"
#include "util/intern.h"
#include "util/text.h"

#include <sqlite3.h>

struct store {
    sqlite3 *db;
    int64_t format; /* as last read from the file */
    struct intern statements;
    struct error *error; /* borrowed */
    char *purpose;       /* what a failure's line begins with */
    bool failed;
    /* Where no lock can be taken: the file, and its state when it was opened. */
    char *unlocked_path;
    int64_t unlocked_stamp;
};

struct value {
    enum { VALUE_END, VALUE_NUMBER, VALUE_TEXT, VALUE_BLOB } type;
    int64_t number; /* or the size of a blob; one of size 0 is NULL */
    const void *bytes;
};
#define NUMBER(n) ((struct value){VALUE_NUMBER, (int64_t)(n), NULL})
#define TEXT(string) ((struct value){VALUE_TEXT, 0, string})
#define BLOB(bytes, size) ((struct value){VALUE_BLOB, (int64_t)(size), bytes})
#define VALUES(...) ((const struct value[]){__VA_ARGS__, {0}})

void db_fail(struct store *store, const char *format, ...) PRINTF_LIKE(2, 3);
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

/* The first column of the first row, or 0. */
int64_t db_number(struct store *store, const char *sql, const struct value *values);
/* Returns the new row's id. */
int64_t db_insert(struct store *store, const char *sql, const struct value *values);
/* The id that `find` gives; or if it gives none, that of the row which `insert` adds. */
int64_t db_intern(struct store *store, const char *find, const char *insert,
                  const struct value *values);

/* Ends the transaction, keeping it only if all went well. Returns whether it did. */
bool db_finish(struct store *store);
void db_forget_statements(struct store *store);
