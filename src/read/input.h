/*
 * The lines of a file as people save or paste it. The file is UTF-8, or UTF-16 with a byte order
 * mark. This undoes every kind of line end, a log's escapes and
 * all that scrub.h names, and passes over blank lines. It holds one line at a time.
 */
#pragma once

#include "read/stream.h"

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
    bool is_known; /* to the file's reader; set only for the first lines */
};

typedef VEC(struct line) line_list;

/* Drops so many bytes from its start, and the blanks after them. */
void line_advance(struct line *line, size_t bytes);

/* It borrows the stream. */
struct input *input_create(struct stream *stream);
void input_destroy(struct input *input);

/*
 * The text lasts until the next call. Several lines can have one number. False at the end, or on an
 * error.
 */
bool input_next(struct input *input, struct line *line);
/* A quick way past the next line, if it is exactly this text. It may also say false when it is. */
bool input_skip(struct input *input, const char *text, size_t length);
/* Fails if the lines ended early. */
bool input_was_read(const struct input *input, struct error *error);
