/*
 * A fleet's store: the runs of many hosts, in ClickHouse. docs/fleet.md has the tables. As with a
 * local store, the first failure goes to the error that it was opened with, and makes all later
 * calls do nothing. Every statement can be sent twice with no harm, and is, if its answer gets
 * lost.
 */
#pragma once

#include "fleet/http.h"

struct fleet {
    struct address address;
    struct http *http;
    struct error *error; /* borrowed */
    char *url, *purpose; /* the latter is what a failure's line begins with */
    bool failed;
    bool is_new; /* its database may not be there yet */
};

/* It calls nobody yet. `verb` is for messages. It needs fleet_close() either way. */
bool fleet_open(struct fleet *fleet, const char *url, const char *verb, struct error *error);
void fleet_close(struct fleet *fleet);
void fleet_fail(struct fleet *fleet, const char *format, ...) PRINTF_LIKE(2, 3);
void fleet_fail_as_corrupt(struct fleet *fleet);

/* A statement that gives no rows. */
void fleet_run(struct fleet *fleet, const char *format, ...) PRINTF_LIKE(2, 3);
/* Leaves the rows in `answer`, in the format of rows.h. There are none after a failure. */
void fleet_select(struct fleet *fleet, struct text *answer, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Does nothing if there are no rows. */
void fleet_insert(struct fleet *fleet, const char *table, const char *columns,
                  const struct text *rows);

/* Appends an expression for that text, whatever is in it. */
void sql_add_text(struct text *sql, const char *text);
/* So many hashes fit in one statement. */
enum { SQL_MOST_HASHES = 8000 };
/* Appends "(a,b,c)". */
void sql_add_hashes(struct text *sql, const uint64_t *hashes, size_t count);
