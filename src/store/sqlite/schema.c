#include "store/sqlite/schema.h"

#include "schema-sql.h"

void schema_create(struct store *store)
{
    AUTO_FREE char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                      SCHEMA_APPLICATION_ID, SCHEMA_VERSION);
    db_script(store, schema_sql);
    db_script(store, marks);
}

/* Each table whose key has changed is set aside and made anew. Its rows keep their ids, and get
 * these values for the columns that they lack. */
static const struct migration {
    const char *first;
    struct {
        const char *name, *more;
    } tables[3];
} migrations[SCHEMA_VERSION] = {
    [1] = {"DROP VIEW IF EXISTS stack_node; DROP VIEW IF EXISTS stack_sample;"
           "ALTER TABLE run ADD COLUMN capture INT DEFAULT 0;"
           "ALTER TABLE run ADD COLUMN cpu_quota INT DEFAULT 0;"
           "ALTER TABLE run ADD COLUMN throttled INT DEFAULT 0",
           {{"node", "0, NULL"}, {"wait", "0, 0, 0, 0, 0"}, {"context", "0, 0, 0"}}},
    [2] = {"DROP VIEW IF EXISTS stack_wait; DROP VIEW IF EXISTS stack_statement;"
           "ALTER TABLE incident ADD COLUMN kind TEXT",
           {{"wait", "0, 0"}, {"session", "0, 0"}}}};

static void run_for_tables(struct store *store, const struct migration *migration, bool is_after)
{
    for (size_t i = 0; i < COUNT_OF(migration->tables) && migration->tables[i].name; i++) {
        const char *name = migration->tables[i].name;
        AUTO_FREE char *sql =
            is_after ? xasprintf("INSERT INTO %s SELECT *, %s FROM old_%s; DROP TABLE old_%s", name,
                                 migration->tables[i].more, name, name)
                     : xasprintf("CREATE TABLE old_%s AS SELECT * FROM %s; DROP TABLE %s", name,
                                 name, name);
        db_script(store, sql);
    }
}

static void migrate(struct store *store, const struct migration *migration)
{
    db_script(store, migration->first);
    db_script(store, "ALTER TABLE run ADD COLUMN connection_limit INT DEFAULT 0;"
                     "ALTER TABLE run ADD COLUMN cpus INT DEFAULT 0;"
                     "ALTER TABLE run ADD COLUMN is_whole_command INT DEFAULT 0");
    run_for_tables(store, migration, false);
    schema_create(store);
    run_for_tables(store, migration, true);
}

void schema_begin_writing(struct store *store)
{
    if (!db_is_in_transaction(store))
        db_script(store, "BEGIN IMMEDIATE");
    /* Another writer may have changed the format since this one opened the store. */
    int64_t format = db_number(store, "PRAGMA user_version", NULL);
    if (format > SCHEMA_VERSION)
        store_fail(store, "a newer pmp has just changed its format; use that one");
    if (format >= 1 && format < SCHEMA_VERSION)
        migrate(store, &migrations[format]);
}
