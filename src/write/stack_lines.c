#include "write/stack_lines.h"

#include <stdlib.h>

static int compare_text(const void *left, const void *right)
{
    return strcmp(((const struct stack_line *)left)->text,
                  ((const struct stack_line *)right)->text);
}

static void merge_equal(stack_lines *lines)
{
    size_t kept = 0;
    VEC_FOR (line, *lines) {
        if (kept && compare_text(&lines->items[kept - 1], line) == 0) {
            lines->items[kept - 1].count += line->count;
            lines->items[kept - 1].base += line->base;
            free(line->text);
        } else {
            lines->items[kept++] = *line;
        }
    }
    lines->count = kept;
}

void stack_lines_init(stack_lines *lines, const struct printout *out,
                      const struct stack_spelling *spelling)
{
    const struct profile *profile = out->profile;
    AUTO_FREE struct text *frames = xcalloc(profile->frames.count, sizeof(*frames));
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        profile_describe_frame(profile, id, &frames[id]);
        spelling->escape(&frames[id]);
    }
    AUTO_FREE uint64_t *own = profile_self_counts(profile);
    const uint64_t *counts = out->comparisons ? out->comparisons->selves[NEW] : own;

    *lines = (stack_lines){0};
    AUTO_FREE frame_list stack = {0};
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        uint64_t base = out->comparisons ? out->comparisons->selves[BASE][node] : 0;
        if (!counts[node] && !base)
            continue;
        struct text line = {0};
        profile_stack(profile, node, &stack);
        for (size_t i = 0; i < stack.count; i++) {
            const struct text *frame =
                &frames[stack.items[spelling->innermost_first ? stack.count - 1 - i : i]];
            if (i)
                text_add_char(&line, spelling->separator);
            text_append(&line, frame->data, frame->length);
        }
        VEC_PUSH(*lines, (struct stack_line){line.data, counts[node], base});
    }
    for (uint32_t id = 0; id < profile->frames.count; id++)
        free(frames[id].data);
    VEC_SORT(*lines, compare_text);
    merge_equal(lines);
}

void stack_lines_deinit(stack_lines *lines)
{
    VEC_FOR (line, *lines)
        free(line->text);
    free(lines->items);
}
