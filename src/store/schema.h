/* The store's format: schema.sql, and how a few things are packed into its columns. */
#pragma once

#include "profile/profile.h"
#include "store/db.h"

#define SCHEMA_APPLICATION_ID 0x706d7021 /* "pmp!" */
#define SCHEMA_VERSION 2
#define LATEST (INT64_C(1) << 60) /* far beyond any real time, and safe to add up */

/* Both must be called in a transaction. The second does nothing to a store of the present format.
 */
void schema_create(struct store *store);
void schema_upgrade(struct store *store);

/* The columns of a run that are plain numbers, and members of struct run under the same names. */
// clang-format off
#define RUN_NUMBERS(X)                                                                       \
    X(uid) X(lacks) X(has_lines) X(has_kernel) X(started) X(rounds) X(samples) X(threads)    \
    X(elapsed) X(cpu_time) X(reused) X(asleep) X(stopped) X(truncated) X(dropped_ticks)      \
    X(pauses) X(median_pause) X(longest_pause)
// clang-format on
#define RUN_COLUMN(name) ", " #name
#define TEXT_OF(column) "(SELECT text FROM string WHERE string.id = " column ")"

/*
 * Up to 32 numbers, of which most are 0 or small. Each of the others is packed as a varint of
 * (number - 1) * 32 + its place.
 */
enum { PACK_MOST_NUMBERS = 32 };
struct packed {
    size_t size;
    unsigned char bytes[6 * PACK_MOST_NUMBERS];
};
struct packed schema_pack(const uint32_t *numbers, size_t count);
/* Returns false if they make no sense. */
bool schema_unpack_bytes(const void *packed, size_t size, uint32_t *numbers, size_t count);
/* Fills `numbers` from a column. Returns false if that is NULL. */
bool schema_unpack(struct store *store, sqlite3_stmt *row, int column, uint32_t *numbers,
                   size_t count);

/* Sets the batches of a count that is the same in each round. Returns false if it cannot be. */
bool schema_spread_evenly(struct count *count, uint64_t rounds, const struct batching *batching);
