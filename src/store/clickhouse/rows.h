/* Rows in ClickHouse's format RowBinary: numbers as they lie in memory, and strings and arrays
 * after their lengths. */
#pragma once

#include "store/common.h"

#define ROWS_PUT(rows, type, value)                                                                \
    text_append(rows, (const char *)&(type){(type)(value)}, sizeof(type))
void rows_put_bytes(struct text *rows, const void *bytes, size_t size);
void rows_put_string(struct text *rows, const char *string);
void rows_fail_as_corrupt(struct store *store);

/* A place in an answer, which is not trusted. Reading past its end fails the store, and gives 0. */
struct cursor {
    struct store *store;
    const char *at, *end;
};

static inline struct cursor cursor_on(struct store *store, const struct text *bytes)
{
    return (struct cursor){store, bytes->data, bytes->data + bytes->length};
}

static inline bool cursor_has_more(const struct cursor *cursor)
{
    return cursor->at < cursor->end && !cursor->store->failed;
}

/* A number of that many bytes. */
uint64_t cursor_number(struct cursor *cursor, size_t size);
/* A number of 64 bits that is no more than `most`. */
int64_t cursor_amount(struct cursor *cursor, int64_t most);
double cursor_real(struct cursor *cursor);
/* A cursor on just the items of a string or an array, each of `size` bytes; or 0 for strings. */
struct cursor cursor_items(struct cursor *cursor, size_t size);
/* The caller frees it. */
char *cursor_text(struct cursor *cursor);
/* Adds it to the profile, cleaned. */
uint32_t cursor_string(struct cursor *cursor, struct profile *profile);
/* The place of a string among `names`. */
unsigned cursor_choice(struct cursor *cursor, const char *const *names, unsigned count);
/*
 * Moves past one column for each character of `layout`. A digit is a number of that many bytes, `s`
 * a string, and `S` an array of strings; `I` and `L` are arrays of numbers of 4 and 8 bytes.
 */
void cursor_skip(struct cursor *cursor, const char *layout);

/* Rows of one table, by a key of 64 bits. All zeros is an empty cache. */
struct row_cache {
    struct intern rows; /* each with its struct row */
    uint32_t fetched;   /* the server has been asked for those before this one */
};
struct row {
    struct text bytes; /* without the key */
    bool is_stored;    /* the server has it */
};
/* Adds an empty row if the key is new. */
struct row *row_cache_at(struct row_cache *cache, uint64_t key);
/* Leaves an empty cache. */
void row_cache_deinit(struct row_cache *cache);

/*
 * What the hashes in runs stand for. A tally is a stack and what its threads did, and a stack is a
 * list of frames. Each is known by the hash of its row, so all hosts agree on it without asking.
 */
struct definitions {
    struct row_cache frames, stacks, tallies;
};
void definitions_deinit(struct definitions *definitions);
