#include "fleet/rows.h"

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

static bool has_room(struct cursor *cursor, uint64_t count, size_t size)
{
    if (count <= (size_t)(cursor->end - cursor->at) / size)
        return true;
    fleet_fail_as_corrupt(cursor->fleet);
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
    fleet_fail_as_corrupt(cursor->fleet);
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
    return (struct cursor){cursor->fleet, start, cursor->at};
}

static char *take_string(struct cursor *cursor)
{
    struct cursor bytes = cursor_items(cursor, 1);
    return xasprintf("%.*s", (int)(bytes.end - bytes.at), bytes.at);
}

uint32_t cursor_string(struct cursor *cursor, struct profile *profile)
{
    AUTO_FREE char *string = take_string(cursor);
    return profile_add_clean(profile, string);
}

unsigned cursor_choice(struct cursor *cursor, const char *const *names, unsigned count)
{
    AUTO_FREE char *string = take_string(cursor);
    for (unsigned i = 0; i < count; i++)
        if (strcmp(string, names[i]) == 0)
            return i;
    fleet_fail_as_corrupt(cursor->fleet);
    return 0;
}
