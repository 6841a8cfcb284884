#include "store/clickhouse/rows.h"

#include <stdlib.h>

void rows_put_bytes(struct text *rows, const void *bytes, size_t size)
{
    text_add_varint(rows, size);
    text_append(rows, bytes, size);
}

void rows_put_string(struct text *rows, const char *string)
{
    rows_put_bytes(rows, string, strlen(string));
}

void rows_fail_as_corrupt(struct store *store)
{
    store_fail(store, "its answer is not what pmp's tables would give");
}

static bool has_room(struct cursor *cursor, uint64_t count, size_t size)
{
    if (count <= (size_t)(cursor->end - cursor->at) / size)
        return true;
    rows_fail_as_corrupt(cursor->store);
    cursor->at = cursor->end;
    return false;
}

uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    if (has_room(cursor, size, 1)) {
        memcpy(&number, cursor->at, size);
        cursor->at += size;
    }
    return number;
}

int64_t cursor_amount(struct cursor *cursor, int64_t most)
{
    uint64_t number = cursor_number(cursor, sizeof(number));
    if (number <= (uint64_t)most)
        return (int64_t)number;
    rows_fail_as_corrupt(cursor->store);
    return 0;
}

double cursor_real(struct cursor *cursor)
{
    uint32_t bits = (uint32_t)cursor_number(cursor, sizeof(bits));
    float real;
    memcpy(&real, &bits, sizeof(real));
    return real >= 0 && real < 1e18 ? real : 0;
}

struct cursor cursor_items(struct cursor *cursor, size_t size)
{
    uint64_t count = 0;
    for (unsigned shift = 0, byte = 0x80; (byte & 0x80) && shift < 64; shift += 7) {
        byte = (unsigned)cursor_number(cursor, 1);
        count |= (uint64_t)(byte & 0x7f) << shift;
    }
    count = has_room(cursor, count, MAX(size, 1)) ? count : 0;
    const char *start = cursor->at;
    cursor->at += count * size;
    for (uint64_t i = 0; !size && i < count; i++)
        cursor_items(cursor, 1);
    return (struct cursor){cursor->store, start, cursor->at};
}

char *cursor_text(struct cursor *cursor)
{
    struct cursor bytes = cursor_items(cursor, 1);
    return xasprintf("%.*s", (int)(bytes.end - bytes.at), bytes.at);
}

uint32_t cursor_string(struct cursor *cursor, struct profile *profile)
{
    AUTO_FREE char *string = cursor_text(cursor);
    return profile_add_clean(profile, string);
}

unsigned cursor_choice(struct cursor *cursor, const char *const *names, unsigned count)
{
    AUTO_FREE char *string = cursor_text(cursor);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(string, names[i]) == 0)
            return i;
    rows_fail_as_corrupt(cursor->store);
    return 0;
}

void cursor_skip(struct cursor *cursor, const char *layout)
{
    for (; *layout; layout++)
        if (*layout >= '1' && *layout <= '8')
            cursor_number(cursor, (size_t)(*layout - '0'));
        else
            cursor_items(cursor, *layout == 's' ? 1 : *layout == 'I' ? 4 : *layout == 'L' ? 8 : 0);
}

struct row *row_cache_at(struct row_cache *cache, uint64_t key)
{
    if (!cache->rows.value_size)
        intern_init(&cache->rows, sizeof(struct row));
    return intern_slot(&cache->rows, &key, sizeof(key), NULL);
}

void row_cache_deinit(struct row_cache *cache)
{
    for (uint32_t id = 0; id < cache->rows.count; id++)
        free(((struct row *)intern_value(&cache->rows, id))->bytes.data);
    intern_deinit(&cache->rows);
    cache->fetched = 0;
}

void definitions_deinit(struct definitions *definitions)
{
    row_cache_deinit(&definitions->frames);
    row_cache_deinit(&definitions->stacks);
    row_cache_deinit(&definitions->tallies);
}
