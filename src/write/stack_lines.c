#include "write/stack_lines.h"

#include <stdlib.h>

struct spelled_frame {
    uint32_t piece;
    bool needs_mending;
};

/* A place in a line's text. */
struct cursor {
    const uint32_t *piece, *last;
    const char *at;
};

/* Returns the next byte, or 0 at the end. */
static unsigned char next_byte(const struct stack_lines *lines, struct cursor *cursor)
{
    if (*cursor->at)
        return (unsigned char)*cursor->at++;
    if (cursor->piece == cursor->last)
        return 0;
    cursor->at = intern_key(&lines->pieces, *++cursor->piece);
    return (unsigned char)lines->separator;
}

static int compare_text(const void *left, const void *right, void *arg)
{
    const struct stack_lines *lines = arg;
    const struct stack_line *a = left, *b = right;
    const uint32_t *ids = lines->piece_ids.items;
    struct cursor x = {ids + a->first, ids + a->first + a->length - 1, NULL},
                  y = {ids + b->first, ids + b->first + b->length - 1, NULL};
    while (x.piece < x.last && y.piece < y.last && *x.piece == *y.piece)
        x.piece++, y.piece++;
    x.at = intern_key(&lines->pieces, *x.piece);
    y.at = intern_key(&lines->pieces, *y.piece);
    for (;;) {
        unsigned char one = next_byte(lines, &x), other = next_byte(lines, &y);
        if (one != other || !one)
            return COMPARE(one, other);
    }
}

static int compare_counts(const void *left, const void *right, void *lines)
{
    const struct stack_line *a = left, *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : compare_text(a, b, lines);
}

static void merge_equal(struct stack_lines *lines)
{
    size_t kept = 0;
    struct stack_line *all = lines->lines.items;
    VEC_FOR (line, lines->lines) {
        if (kept && compare_text(&all[kept - 1], line, lines) == 0) {
            all[kept - 1].count += line->count;
            all[kept - 1].base += line->base;
        } else {
            all[kept++] = *line;
        }
    }
    lines->lines.count = kept;
}

/* Replaces the pieces of the line that was added last by one piece, as mend_line() spells it. */
static void mend(struct stack_lines *lines, struct stack_line *line,
                 const struct stack_spelling *spelling)
{
    AUTO_FREE struct text text = {0};
    for (size_t i = 0; i < line->length; i++)
        text_printf(
            &text, "%s%s", i ? "\n" : "",
            (const char *)intern_key(&lines->pieces, lines->piece_ids.items[line->first + i]));
    spelling->mend_line(&text);
    lines->piece_ids.count = line->first;
    line->length = 1;
    VEC_PUSH(lines->piece_ids, intern_add(&lines->pieces, text.data, text.length));
}

static struct spelled_frame *spell_frames(struct stack_lines *lines, const struct profile *profile,
                                          const struct stack_spelling *spelling)
{
    struct spelled_frame *frames = xcalloc(profile->frames.count, sizeof(*frames));
    AUTO_FREE struct text text = {0};
    for (uint32_t id = 0; id < profile->frames.count; id++) {
        text_cut(&text, 0);
        profile_describe_frame(profile, id, &text);
        frames[id].needs_mending = spelling->escape(&text);
        frames[id].piece = intern_add(&lines->pieces, text.data, text.length);
    }
    return frames;
}

void stack_lines_init(struct stack_lines *lines, const struct printout *out,
                      const struct stack_spelling *spelling)
{
    const struct profile *profile = out->profile;
    *lines = (struct stack_lines){.separator = spelling->separator};
    AUTO_FREE struct spelled_frame *frames = spell_frames(lines, profile, spelling);
    AUTO_FREE uint64_t *own = profile_self_counts(profile);
    const uint64_t *counts = out->comparisons ? out->comparisons->selves[NEW] : own;

    AUTO_FREE frame_list stack = {0};
    for (uint32_t node = 0; node < profile->nodes.count; node++) {
        uint64_t base = out->comparisons ? out->comparisons->selves[BASE][node] : 0;
        if (!counts[node] && !base)
            continue;
        profile_stack(profile, node, &stack);
        if (spelling->innermost_first)
            frames_reverse(stack.items, stack.count);
        struct stack_line line = {lines->piece_ids.count, stack.count, counts[node], base};
        bool needs_mending = false;
        VEC_FOR (frame, stack) {
            VEC_PUSH(lines->piece_ids, frames[*frame].piece);
            needs_mending |= frames[*frame].needs_mending;
        }
        if (needs_mending)
            mend(lines, &line, spelling);
        VEC_PUSH(lines->lines, line);
    }
    VEC_SORT_WITH(lines->lines, compare_text, lines);
    merge_equal(lines);
}

void stack_lines_deinit(struct stack_lines *lines)
{
    intern_deinit(&lines->pieces);
    free(lines->piece_ids.items);
    free(lines->lines.items);
}

void stack_lines_sort_by_count(struct stack_lines *lines)
{
    VEC_SORT_WITH(lines->lines, compare_counts, lines);
}

void stack_line_write(const struct stack_lines *lines, const struct stack_line *line, FILE *stream)
{
    for (size_t i = 0; i < line->length; i++) {
        if (i)
            fputc_unlocked(lines->separator, stream);
        fputs_unlocked(intern_key(&lines->pieces, lines->piece_ids.items[line->first + i]), stream);
    }
}
