#include "store/schema.h"

#include "schema-sql.h"

void schema_create(struct store *store)
{
    AUTO_FREE char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                      SCHEMA_APPLICATION_ID, SCHEMA_VERSION);
    db_script(store, schema_sql);
    db_script(store, marks);
}

void schema_upgrade(struct store *store)
{
    /* Another writer may have done it since this one opened the store. */
    store->format = db_number(store, "PRAGMA user_version", NULL);
    if (store->format > SCHEMA_VERSION)
        db_fail(store, "a newer pmp has just changed its format; use that one");
    if (store->format != 1)
        return;
    /* The tables whose keys have changed are set aside, and made anew. Their rows keep their ids.
     */
    db_script(store, "DROP VIEW IF EXISTS stack_node; DROP VIEW IF EXISTS stack_sample;"
                     "CREATE TABLE node_1 AS SELECT * FROM node; DROP TABLE node;"
                     "CREATE TABLE wait_1 AS SELECT * FROM wait; DROP TABLE wait;"
                     "CREATE TABLE context_1 AS SELECT * FROM context; DROP TABLE context;"
                     "ALTER TABLE run ADD COLUMN capture INT DEFAULT 0;"
                     "ALTER TABLE run ADD COLUMN cpu_quota INT DEFAULT 0;"
                     "ALTER TABLE run ADD COLUMN throttled INT DEFAULT 0");
    schema_create(store);
    db_script(store, "INSERT INTO node SELECT *, 0, NULL FROM node_1; DROP TABLE node_1;"
                     "INSERT INTO wait SELECT *, 0, 0, 0 FROM wait_1; DROP TABLE wait_1;"
                     "INSERT INTO context SELECT *, 0, 0, 0 FROM context_1; DROP TABLE context_1");
    store->format = SCHEMA_VERSION;
}

struct packed schema_pack(const uint32_t *numbers, size_t count)
{
    struct packed packed = {0};
    for (size_t place = 0; place < count; place++) {
        if (!numbers[place])
            continue;
        uint64_t value = (numbers[place] - UINT64_C(1)) * PACK_MOST_NUMBERS + place;
        for (; value >= 0x80; value >>= 7)
            packed.bytes[packed.size++] = (unsigned char)(value | 0x80);
        packed.bytes[packed.size++] = (unsigned char)value;
    }
    return packed;
}

bool schema_unpack_bytes(const void *packed, size_t size, uint32_t *numbers, size_t count)
{
    const unsigned char *bytes = packed;
    memset(numbers, 0, count * sizeof(*numbers));
    uint64_t value = 0;
    for (size_t at = 0, shift = 0; at < size; at++) {
        value |= (uint64_t)(bytes[at] & 0x7f) << shift;
        if (shift > 35 || value % PACK_MOST_NUMBERS >= count)
            return false;
        shift = bytes[at] & 0x80 ? shift + 7 : 0;
        if (shift == 0) {
            numbers[value % PACK_MOST_NUMBERS] = (uint32_t)(value / PACK_MOST_NUMBERS + 1);
            value = 0;
        }
    }
    return true;
}

bool schema_unpack(struct store *store, sqlite3_stmt *row, int column, uint32_t *numbers,
                   size_t count)
{
    const void *bytes = sqlite3_column_blob(row, column);
    size_t size = (size_t)sqlite3_column_bytes(row, column);
    if (!schema_unpack_bytes(bytes, size, numbers, count))
        db_fail_as_corrupt(store);
    return size > 0;
}

bool schema_spread_evenly(struct count *count, uint64_t rounds, const struct batching *batching)
{
    uint64_t each = rounds ? count->samples / rounds : 0;
    for (size_t i = 0; i < BATCHES; i++)
        count->batches[i] = (uint32_t)(each * batching->rounds[i]);
    if (!rounds)
        count->batches[0] = (uint32_t)count->samples;
    return !rounds || each * rounds == count->samples;
}
