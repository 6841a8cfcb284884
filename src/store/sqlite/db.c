#include "store/sqlite/db.h"

#include <errno.h>

void db_fail_as_corrupt(struct store *store)
{
    store_fail(store,
               "it is corrupt; restore it from a backup, or try sqlite3's .recover on a copy");
}

void db_fail_as_sqlite(struct store *store)
{
    int code = sqlite3_errcode(db_of(store)->handle) & 0xff,
        cause = sqlite3_system_errno(db_of(store)->handle);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        db_fail_as_corrupt(store);
    else if (code == SQLITE_BUSY)
        store_fail(store, "another program keeps it locked");
    else if (code == SQLITE_FULL)
        store_fail(store, "%s", strerror(ENOSPC));
    else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        store_fail(store, "%s: %s", sqlite3_errmsg(db_of(store)->handle), strerror(cause));
    else
        store_fail(store, "%s", sqlite3_errmsg(db_of(store)->handle));
}

void db_script(struct store *store, const char *sql)
{
    if (!store->failed && sqlite3_exec(db_of(store)->handle, sql, NULL, NULL, NULL) != SQLITE_OK)
        db_fail_as_sqlite(store);
}

sqlite3_stmt *db_query(struct store *store, const char *sql, const struct value *values)
{
    if (store->failed)
        return NULL;
    sqlite3_stmt **statement = intern_slot(&db_of(store)->statements, &sql, sizeof(sql), NULL);
    if (!*statement &&
        sqlite3_prepare_v2(db_of(store)->handle, sql, -1, statement, NULL) != SQLITE_OK) {
        db_fail_as_sqlite(store);
        return NULL;
    }
    sqlite3_reset(*statement);
    for (int place = 1; values && values->type != VALUE_END; values++, place++) {
        if (values->type == VALUE_NUMBER)
            sqlite3_bind_int64(*statement, place, values->number);
        else if (values->type == VALUE_TEXT)
            sqlite3_bind_text(*statement, place, values->bytes, -1, SQLITE_STATIC);
        else
            sqlite3_bind_blob64(*statement, place, values->number ? values->bytes : NULL,
                                (uint64_t)values->number, SQLITE_STATIC);
    }
    return *statement;
}

bool db_next(struct store *store, sqlite3_stmt *rows)
{
    int status = store->failed ? SQLITE_DONE : sqlite3_step(rows);
    if (status != SQLITE_ROW && status != SQLITE_DONE)
        db_fail_as_sqlite(store);
    return status == SQLITE_ROW;
}

const char *db_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    return text ? text : "";
}

int64_t db_number(struct store *store, const char *sql, const struct value *values)
{
    sqlite3_stmt *rows = db_query(store, sql, values);
    int64_t number = db_next(store, rows) ? sqlite3_column_int64(rows, 0) : 0;
    sqlite3_reset(rows);
    return number;
}

int64_t db_insert(struct store *store, const char *sql, const struct value *values)
{
    db_number(store, sql, values);
    return store->failed ? 0 : sqlite3_last_insert_rowid(db_of(store)->handle);
}

int64_t db_intern(struct store *store, const char *find, const char *insert,
                  const struct value *values)
{
    int64_t id = db_number(store, find, values);
    return id ? id : db_insert(store, insert, values);
}

bool db_is_in_transaction(const struct store *store)
{
    return db_of(store)->handle && !sqlite3_get_autocommit(db_of(store)->handle);
}

bool db_finish(struct store *store)
{
    for (uint32_t id = 0; id < db_of(store)->statements.count; id++)
        sqlite3_reset(*(sqlite3_stmt **)intern_value(&db_of(store)->statements, id));
    db_script(store, "COMMIT");
    if (db_is_in_transaction(store))
        sqlite3_exec(db_of(store)->handle, "ROLLBACK", NULL, NULL, NULL);
    return !store->failed;
}

void db_close(struct database *database)
{
    for (uint32_t id = 0; id < database->statements.count; id++)
        sqlite3_finalize(*(sqlite3_stmt **)intern_value(&database->statements, id));
    intern_deinit(&database->statements);
    sqlite3_close(database->handle);
}

uint32_t db_below(struct store *store, int64_t number, uint64_t limit)
{
    if ((uint64_t)number < limit)
        return (uint32_t)number;
    db_fail_as_corrupt(store);
    return 0;
}

void db_unpack(struct store *store, sqlite3_stmt *row, int column, uint32_t *numbers, size_t count)
{
    const void *bytes = sqlite3_column_blob(row, column);
    if (!unpack_numbers(bytes, (size_t)sqlite3_column_bytes(row, column), numbers, count))
        db_fail_as_corrupt(store);
}
