/* The classic report, as `sort | uniq -c | sort -rn` would give it. */
#include "write/format.h"

#include "util/brackets.h"
#include "write/stacks.h"

#include <inttypes.h>
#include <stdlib.h>

static void escape(struct text *frame)
{
    /* A comma stays only inside brackets that close, so that a reader can tell it from a joint. */
    for (char *c = frame->data; *c; c++) {
        size_t group = bracket_group_length(frame->data, c);
        if (group)
            c += group - 1;
        else if (*c == ',')
            *c = ';';
    }
}

static int compare_lines(const void *left, const void *right)
{
    const struct stack_line *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->text, b->text);
}

void write_text(const struct profile *profile, FILE *stream)
{
    CLEANUP(stack_lines_deinit) stack_lines lines;
    stack_lines_init(&lines, profile, &(struct stack_spelling){',', true, escape});
    VEC_SORT(lines, compare_lines);
    VEC_FOR (line, lines)
        fprintf(stream, "%7" PRIu64 " %s\n", line->count, line->text);
}
