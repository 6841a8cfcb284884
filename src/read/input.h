/*
 * The lines of a file as people save or paste it. This undoes gzip, UTF-16 and UTF-32, every kind
 * of line end, colour codes and pager prompts, and passes over blank lines. It holds one line at a
 * time.
 */
#pragma once

#include "util/error.h"

#define INPUT_LONGEST_LINE (16 << 20)

struct line {
    char *text; /* without blanks at either end */
    size_t length;
    size_t indent, width; /* the blanks before it, and its length with all blanks */
    uint64_t number;
    size_t gap;   /* the blank lines before it */
    size_t inset; /* the blanks right before its text, even after a prefix */
    bool has_tab; /* among those */
    bool ends_blank;
};

typedef VEC(struct line) line_list;

/* Drops so many bytes from its start, and the blanks after them. */
void line_advance(struct line *line, size_t bytes);

/* Takes over `fd`. */
struct input *input_create(int fd);
void input_destroy(struct input *input);

/* The text may be changed, and lasts until the next call. False at the end, or on an error. */
bool input_next(struct input *input, struct line *line);
/* A quick way past the next line, if it is exactly this text. It may also say false when it is. */
bool input_skip(struct input *input, const char *text, size_t length);
/* Fails if the lines ended early. */
bool input_was_read(const struct input *input, struct error *error);
/* Whether there have been NUL bytes, which are dropped. */
bool input_seems_binary(const struct input *input);
/* What its first bytes suggest, to end a failure's message with; or "". */
const char *input_remark(const struct input *input);
