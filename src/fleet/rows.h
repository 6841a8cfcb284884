/* ClickHouse's format RowBinary: numbers as they lie in memory, and strings and arrays after their
 * lengths. */
#pragma once

#include "fleet/fleet.h"
#include "profile/profile.h"

#define ROWS_PUT(rows, type, value)                                                                \
    text_append(rows, (const char *)&(type){(type)(value)}, sizeof(type))
void rows_put_bytes(struct text *rows, const void *bytes, size_t size);
void rows_put_string(struct text *rows, const char *string);

/* A place in an answer, which is not trusted. To read past its end fails the fleet, and gives
 * zeros. */
struct cursor {
    struct fleet *fleet;
    const char *at, *end;
};

static inline struct cursor cursor_on(struct fleet *fleet, const struct text *answer)
{
    return (struct cursor){fleet, answer->data, answer->data + answer->length};
}

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end && !cursor->fleet->failed;
}

/* A number of that many bytes. */
uint64_t cursor_number(struct cursor *cursor, size_t size);
/* A number of 64 bits that is no more than `most`. */
int64_t cursor_amount(struct cursor *cursor, int64_t most);
double cursor_real(struct cursor *cursor);
/* A cursor on just the items of a string or an array, each of `size` bytes; or 0 for strings. */
struct cursor cursor_items(struct cursor *cursor, size_t size);
/* Adds it to the profile, cleaned. */
uint32_t cursor_string(struct cursor *cursor, struct profile *profile);
/* The place of a string among `names`. */
unsigned cursor_choice(struct cursor *cursor, const char *const *names, unsigned count);
