#include "store/schema.h"

#include "schema-sql.h"

void schema_create(struct store *store)
{
    AUTO_FREE char *marks = xasprintf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                      SCHEMA_APPLICATION_ID, SCHEMA_VERSION);
    db_script(store, schema_sql);
    db_script(store, marks);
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

bool schema_unpack(struct store *store, sqlite3_stmt *row, int column, uint32_t *numbers,
                   size_t count)
{
    const unsigned char *bytes = sqlite3_column_blob(row, column);
    int size = sqlite3_column_bytes(row, column);
    memset(numbers, 0, count * sizeof(*numbers));
    uint64_t value = 0;
    for (int at = 0, shift = 0; at < size; at++) {
        value |= (uint64_t)(bytes[at] & 0x7f) << shift;
        if (shift > 35 || value % PACK_MOST_NUMBERS >= count) {
            db_fail_as_corrupt(store);
            break;
        }
        shift = bytes[at] & 0x80 ? shift + 7 : 0;
        if (shift == 0) {
            numbers[value % PACK_MOST_NUMBERS] = (uint32_t)(value / PACK_MOST_NUMBERS + 1);
            value = 0;
        }
    }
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
