/* Undoes what rsyslog and Markdown's backticks do to the lines of a dump. */
#pragma once

#include "read/input.h"
#include "util/text.h"

/* All zeros is the state at the start of a file. */
struct escapes {
    struct line joined;   /* the input's line that is being split */
    const char *rest;     /* what is left of its text, or NULL */
    size_t header_length; /* of its time, host and tag */
    struct text piece;    /* the text of the line that was last made of it */
    bool is_in_backticks;
    bool after_word; /* the line before was a single word */
};

/* For escapes_next(). Returns false if nothing is left of the line. */
bool escapes_undo(struct escapes *escapes, struct line *line);

/* Like input_next(). Several lines can have one number. */
static inline bool escapes_next(struct escapes *escapes, struct input *input, struct line *line)
{
    while (escapes->rest || input_next(input, line)) {
        /* Most lines of a large dump are gdb's frames, which need nothing. */
        bool is_plain = !escapes->rest && *line->text == '#' && !escapes->is_in_backticks;
        if (is_plain || escapes_undo(escapes, line))
            return true;
    }
    return false;
}

void escapes_deinit(struct escapes *escapes);
