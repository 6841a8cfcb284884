/* The classic report, as `sort | uniq -c | sort -rn` would give it. */
#include "write/writers.h"

#include "util/brackets.h"
#include "write/stack_lines.h"

#include <inttypes.h>
#include <stdlib.h>

/* Until a line is complete, this stands for the comma between two frames. No name can hold it. */
#define FRAME_BREAK '\n'

/*
 * A comma in a name stays only inside a pair of brackets, where a reader can tell it from one that
 * separates frames. Returns whether a bracket is left open.
 */
static bool escape(struct text *frame)
{
    bool left_open = false;
    for (char *c = frame->data; *c; c++) {
        size_t group = bracket_group_length(frame->data, c);
        if (group)
            c += group - 1;
        else if (*c == ',')
            *c = ';';
        else
            left_open |= strchr("([{<", *c) != NULL;
    }
    return left_open;
}

/* A bracket that one name opens and a later one closes would hide the commas between their
 * frames, so such a bracket is escaped. */
static void join(struct text *line)
{
    struct text joined = {0};
    text_cut(&joined, 0);
    for (const char *c = line->data; *c;) {
        size_t group = bracket_group_length(line->data, c);
        size_t length = group ? group : 1 + strcspn(c + 1, "\n([{<");
        if (*c == FRAME_BREAK)
            text_add_char(&joined, ',');
        else if (group && memchr(c, FRAME_BREAK, group))
            text_printf(&joined, "\\x%02x", *c);
        else
            text_append(&joined, c, length);
        c += *c == FRAME_BREAK || memchr(c, FRAME_BREAK, length) ? 1 : length;
    }
    free(line->data);
    *line = joined;
}

void write_text(const struct printout *out)
{
    CLEANUP(stack_lines_deinit) struct stack_lines all;
    stack_lines_init(&all, out, &(struct stack_spelling){',', true, escape, join});
    stack_lines_sort_by_count(&all);
    for (size_t i = 0; i < all.lines.count && (!out->most_rows || i < out->most_rows); i++) {
        fprintf(out->stream, "%7" PRIu64 " ", all.lines.items[i].count);
        stack_line_write(&all, &all.lines.items[i], out->stream);
        fputc('\n', out->stream);
    }
}
