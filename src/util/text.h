/* A growable string, and the cleaning of foreign text. */
#pragma once

#include "util/alloc.h"

#include <stdbool.h>
#include <string.h>

/* All zeros is the empty text. `data` is NULL or ends in a NUL; AUTO_FREE releases it. */
struct text {
    char *data;
    size_t length, capacity;
};

void text_append(struct text *text, const char *bytes, size_t size);
void text_add(struct text *text, const char *string);
void text_add_char(struct text *text, char c);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
/* Seven bits a byte, lowest first, as protocol buffers and ClickHouse spell a number. */
void text_add_varint(struct text *text, uint64_t number);
/* Shortens the text. Afterwards `data` is never NULL. */
void text_cut(struct text *text, size_t length);
/* Adds `string` with control characters and invalid UTF-8 spelled as \xNN. */
void text_add_clean(struct text *text, const char *string);

/* The same, but line ends and tabs stay. */
void text_add_clean_lines(struct text *text, const char *string);

static inline bool starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix)
{
    size_t length = strlen(string), tail = strlen(suffix);
    return length >= tail && memcmp(string + length - tail, suffix, tail) == 0;
}

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
