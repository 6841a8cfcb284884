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

/* Like input_next(). Several lines can have one number. */
bool escapes_next(struct escapes *escapes, struct input *input, struct line *line);
void escapes_deinit(struct escapes *escapes);
