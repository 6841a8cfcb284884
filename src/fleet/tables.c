#include "fleet/tables.h"

#include "fleet/rows.h"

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

static void create_table(struct fleet *fleet, const struct table *table, const char *cluster)
{
    AUTO_FREE struct text columns = {0};
    for (size_t i = 0; strcmp(table->name, "runs") == 0 && i < COUNT_OF(run_columns); i++)
        text_printf(&columns, "%s %s, ", run_columns[i].name,
                    i < RUN_STRINGS ? "String" : "UInt64");
    text_add(&columns, table->columns);
    fleet_run(fleet, "CREATE TABLE IF NOT EXISTS %s%s (%s) ENGINE = %s", table->name,
              cluster ? "_local" : "", columns.data, table->engine);
    if (cluster)
        fleet_run(
            fleet,
            "CREATE TABLE IF NOT EXISTS %s (%s) ENGINE = Distributed('%s', '%s', '%s_local', %s)",
            table->name, columns.data, cluster, fleet->address.database, table->name,
            table->shard_by);
}

static bool has_any(struct fleet *fleet, const char *rows)
{
    AUTO_FREE struct text answer = {0};
    fleet_select(fleet, &answer, "SELECT 1 FROM %s LIMIT 1", rows);
    return answer.length > 0;
}

void tables_create(struct fleet *fleet, const char *cluster)
{
    AUTO_FREE char
        *known = xasprintf("system.clusters WHERE cluster = '%s'", cluster ? cluster : ""),
        *local = xasprintf(
            "system.tables WHERE database = '%s' AND name = 'runs' AND engine != 'Distributed'",
            fleet->address.database);
    fleet->is_new = true;
    if (cluster && !has_any(fleet, known))
        fleet_fail(fleet, "it knows no cluster %s; add one to remote_servers in its configuration",
                   cluster);
    if (cluster && has_any(fleet, local))
        fleet_fail(fleet,
                   "it has tables for one server already; take another database for the cluster");
    fleet_run(fleet, "CREATE DATABASE IF NOT EXISTS `%s`", fleet->address.database);
    fleet->is_new = false;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        create_table(fleet, &tables[i], cluster);
}

void tables_check(struct fleet *fleet)
{
    AUTO_FREE struct text answer = {0};
    fleet_select(fleet, &answer,
                 "SELECT count() FROM runs WHERE uid = 0 AND started = 0 AND sleepers = 0");
}
