/* The input of flamegraph.pl: a count for each stack, or for a difference, two. */
#include "write/writers.h"

#include "write/stack_lines.h"

#include <inttypes.h>

static bool escape(struct text *frame)
{
    for (char *c = frame->data; (c = strchr(c, ';'));)
        *c = ':';
    /* flamegraph.pl takes "worker 7 12" for the two counts of a differential graph. */
    size_t end = frame->length;
    while (end > 0 && frame->data[end - 1] == ' ')
        frame->data[--end] = '_';
    size_t start = end;
    while (start > 0 && strchr("0123456789.", frame->data[start - 1]))
        start--;
    if (start > 0 && start < end && frame->data[start - 1] == ' ')
        frame->data[start - 1] = '_';
    return false;
}

void write_folded(const struct printout *out)
{
    CLEANUP(stack_lines_deinit) struct stack_lines all;
    stack_lines_init(&all, out, &(struct stack_spelling){';', false, escape, NULL});
    double scale = out->comparisons && out->comparisons->basis != PER_SAMPLE
                       ? comparison_scale(out->comparisons)
                       : 1;
    VEC_FOR (line, all.lines) {
        stack_line_write(&all, line, out->stream);
        if (out->comparisons)
            fprintf(out->stream, " %.*f", scale == 1 ? 0 : 2, (double)line->base * scale);
        fprintf(out->stream, " %" PRIu64 "\n", line->count);
    }
}
