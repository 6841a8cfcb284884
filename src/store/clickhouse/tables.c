#include "store/clickhouse/tables.h"

#include "store/clickhouse/client.h"

#include <stdlib.h>

#define COLUMN(name, sum)                                                                          \
    {                                                                                              \
#name, offsetof(struct run, name), sum                                                     \
    }
const struct run_column run_columns[] = {
    COLUMN(host, NULL),        COLUMN(executable, NULL),    COLUMN(label, NULL),
    COLUMN(build_id, NULL),    COLUMN(settings, NULL),      COLUMN(id, "max"),
    COLUMN(started, "min"),    COLUMN(lacks, "groupBitOr"), COLUMN(has_lines, "max"),
    COLUMN(has_kernel, "max"), COLUMN(capture, "min"),      COLUMN(rounds, "sum"),
    COLUMN(samples, "sum"),    COLUMN(threads, "max"),      COLUMN(elapsed, "sum"),
    COLUMN(cpu_time, "sum"),   COLUMN(reused, "sum"),       COLUMN(asleep, "sum"),
    COLUMN(stopped, "sum"),    COLUMN(truncated, "sum"),    COLUMN(dropped_ticks, "sum"),
    COLUMN(pauses, "sum"),     COLUMN(median_pause, "max"), COLUMN(longest_pause, "max"),
    COLUMN(cpu_quota, "min"),  COLUMN(throttled, "min")};

void tables_add_run_columns(struct text *sql)
{
    for (size_t i = 0; i < COUNT_OF(run_columns); i++)
        text_printf(sql, "%s, ", run_columns[i].name);
    text_add(sql, "uid, cpu_use, delays");
}

struct table {
    const char *name, *columns, *engine, *shard_by;
};

/* Rows that are sent twice become one as parts are merged. Until then, FINAL hides the copies. */
#define BY_HASH "ReplacingMergeTree() ORDER BY hash SETTINGS index_granularity = 1024", "hash"

/* A run is one row, so it is there whole or not at all. Pruning replaces it with an empty one. */
static const struct table tables[] = {
    {"frames",
     "hash UInt64, raw_symbol String, module String, file String, line UInt32, flags UInt32, symbol String",
     BY_HASH},
    {"stacks", "hash UInt64, frames Array(UInt64)", BY_HASH},
    {"tallies",
     "hash UInt64, stack UInt64, state String, activity String, process String, thread String, "
     "syscall String, statement String, in_statement UInt8, wait String, object String",
     BY_HASH},
    {"runs",
     "uid UInt64, cpu_use Array(UInt32), delays Array(UInt32), time DateTime, dropped UInt8, "
     "active UInt64, running UInt64, on_locks UInt64, on_disk UInt64, sleepers UInt32, "
     "`counts.tally` Array(UInt64), `counts.samples` Array(UInt32), `counts.persistence` Array(Float32), "
     "`counts.spread` Array(String), "
     "`stalls.began` Array(UInt64), `stalls.ended` Array(UInt64), `stalls.reason` Array(String)",
     "ReplacingMergeTree(dropped) PARTITION BY toMonday(time) ORDER BY (host, executable, started, uid) "
     "SETTINGS index_granularity = 256",
     "sipHash64(host)"}};

static void create_table(struct store *store, const struct table *table, const char *cluster)
{
    AUTO_FREE struct text columns = {0};
    for (size_t i = 0; strcmp(table->name, "runs") == 0 && i < COUNT_OF(run_columns); i++)
        text_printf(&columns, "%s %s, ", run_columns[i].name,
                    i < RUN_STRINGS ? "String" : "UInt64");
    text_add(&columns, table->columns);
    client_run(store, "CREATE TABLE IF NOT EXISTS %s%s (%s) ENGINE = %s", table->name,
               cluster ? "_local" : "", columns.data, table->engine);
    if (cluster)
        client_run(
            store,
            "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = Distributed('%s', '%s', '%s_local', %s)",
            table->name, columns.data, cluster, client_of(store)->address.database, table->name,
            table->shard_by);
}

static bool has_any(struct store *store, const char *rows)
{
    AUTO_FREE struct text answer = {0};
    client_select(store, &answer, "SELECT 1 FROM %s LIMIT 1", rows);
    return answer.length > 0;
}

/* Does nothing unless the table is there, and lacks them. */
static void add_later_columns(struct store *store, const char *table)
{
    AUTO_FREE char *columns = xasprintf(
                       "system.columns WHERE database = currentDatabase() AND table = '%s'", table),
                   *last = xasprintf("%s AND name = 'evidence'", columns);
    if (has_any(store, columns) && !has_any(store, last))
        client_run(store,
                   "ALTER TABLE %s ADD COLUMN user String, ADD COLUMN database String, "
                   "ADD COLUMN event String, ADD COLUMN evidence UInt32",
                   table);
}

void tables_create(struct store *store, const char *cluster)
{
    AUTO_FREE char
        *known = xasprintf("system.clusters WHERE cluster = '%s'", cluster ? cluster : ""),
        *local = xasprintf(
            "system.tables WHERE database = '%s' AND name = 'runs' AND engine != 'Distributed'",
            client_of(store)->address.database);
    AUTO_FREE char *replicas = xasprintf("%s AND replica_num > 1", known);
    if (cluster && has_any(store, replicas))
        store_fail(
            store,
            "a shard of the cluster %s has several replicas, and pmp's tables are not replicated; "
            "add a cluster with one server a shard to remote_servers",
            cluster);
    if (cluster && !has_any(store, known))
        store_fail(store, "it knows no cluster %s; add one to remote_servers in its configuration",
                   cluster);
    if (cluster && has_any(store, local))
        store_fail(store,
                   "it has tables for one server already; take another database for the cluster");
    client_run(store, "CREATE DATABASE IF NOT EXISTS `%s`", client_of(store)->address.database);
    client_of(store)->lacks_database = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        create_table(store, &tables[i], cluster);
    add_later_columns(store, "tallies_local");
    add_later_columns(store, "tallies");
}

void tables_check(struct store *store)
{
    AUTO_FREE struct text answer = {0};
    client_select(store, &answer,
                  "SELECT count() FROM runs WHERE uid = 0 AND started = 0 AND sleepers = 0");
}
