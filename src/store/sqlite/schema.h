/* The format of a store's file, which schema.sql defines, and the migration from an older one. */
#pragma once

#include "store/sqlite/db.h"

#define SCHEMA_APPLICATION_ID 0x706d7021 /* "pmp!" */
#define SCHEMA_VERSION 3

/* Makes the tables of an empty database. It must be called in a transaction. */
void schema_create(struct store *store);
/*
 * Begins a transaction for writing, unless one is open, and in it brings the store to the present
 * format. This is the only code that knows an older format.
 */
void schema_begin_writing(struct store *store);

/* The columns of a run that are plain numbers, and members of struct run under the same names. */
// clang-format off
#define RUN_NUMBERS(X)                                                                       \
    X(uid) X(lacks) X(has_lines) X(has_kernel) X(started) X(rounds) X(samples) X(threads)    \
    X(elapsed) X(cpu_time) X(reused) X(asleep) X(stopped) X(truncated) X(dropped_ticks)      \
    X(pauses) X(median_pause) X(longest_pause) X(capture) X(cpu_quota) X(throttled)   \
    X(connection_limit) X(cpus) X(is_whole_command)
// clang-format on
#define TEXT_OF(column) "(SELECT text FROM string WHERE string.id = " column ")"
