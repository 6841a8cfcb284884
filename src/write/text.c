/* The classic report, as `sort | uniq -c | sort -rn` would give it. */
#include "write/format.h"

#include "util/brackets.h"
#include "write/stack_lines.h"

#include <inttypes.h>
#include <stdlib.h>

/* It stands for the comma between two frames until the line is whole, as no name can hold it. */
#define JOINT '\n'

/* A comma stays only inside brackets that close, so that a reader can tell it from a joint. */
static void escape(struct text *frame)
{
    for (char *c = frame->data; *c; c++) {
        size_t group = bracket_group_length(frame->data, c);
        if (group)
            c += group - 1;
        else if (*c == ',')
            *c = ';';
    }
}

/* A bracket that one name opens and a later one closes would hide the joints between them. */
static void join(struct stack_line *line)
{
    struct text joined = {0};
    text_cut(&joined, 0);
    for (const char *c = line->text; *c;) {
        size_t group = bracket_group_length(line->text, c);
        size_t length = group ? group : 1 + strcspn(c + 1, "\n([{<");
        if (*c == JOINT)
            text_add_char(&joined, ',');
        else if (group && memchr(c, JOINT, group))
            text_printf(&joined, "\\x%02x", *c);
        else
            text_append(&joined, c, length);
        c += *c == JOINT || memchr(c, JOINT, length) ? 1 : length;
    }
    free(line->text);
    line->text = joined.data;
}

static int compare_lines(const void *left, const void *right)
{
    const struct stack_line *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->text, b->text);
}

void write_text(const struct printout *out)
{
    CLEANUP(stack_lines_deinit) stack_lines lines;
    stack_lines_init(&lines, out, &(struct stack_spelling){JOINT, true, escape});
    VEC_FOR (line, lines)
        join(line);
    VEC_SORT(lines, compare_lines);
    for (size_t i = 0; i < lines.count && (!out->most_rows || i < out->most_rows); i++)
        fprintf(out->stream, "%7" PRIu64 " %s\n", lines.items[i].count, lines.items[i].text);
}
