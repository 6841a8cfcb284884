/* The lines of `pmp why`, and the indented details under a finding: who waits, who holds the lock,
 * and where. A terminal, `top` and the page each show these lines in their own way. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "write/printout.h"

enum why_line_kind {
    LINE_HEADLINE,
    LINE_GAP,
    LINE_DETAIL,
    LINE_BLAME, /* a detail that names who holds the others up */
    LINE_NOTE,
    LINE_LIMIT, /* what the source cannot tell */
};

struct why_line {
    enum why_line_kind kind;
    const char *label; /* of a detail, where it may be ""; otherwise NULL */
    char *text;
    const struct finding *finding; /* that a headline is of; or NULL */
};

struct why_lines {
    const struct profile *profile;
    size_t width; /* that the details must fit; 0 for a file or a pipe */
    bool wraps;   /* what is wider than that goes on in the next line, and is not cut */
    bool is_full; /* it need not fit a screen, so no row is left out */
    VEC(struct why_line) list;
};

/* How many rows or ranges of one sort are shown, if a screen has room for `most`. */
static inline size_t why_room_for(const struct why_lines *lines, size_t most)
{
    return lines->is_full ? UINT32_MAX : most;
}

void why_lines_deinit(struct why_lines *lines);
/* Writes the first `count` of them as text. */
void why_lines_write(const struct printout *out, const struct why_lines *lines, size_t count);

void why_add(struct why_lines *lines, enum why_line_kind kind, const char *label,
             const char *format, ...) PRINTF_LIKE(4, 5);
void why_add_stack(struct why_lines *lines, const char *label, uint32_t node);
/* `rounds` turns samples into threads. `most` limits the rows of one sort, here and below. */
void why_add_waiters(struct why_lines *lines, const char *label, const waiter_list *waiters,
                     uint64_t rounds, size_t most);
/* The finding's locks, files or peers. */
void why_add_names(struct why_lines *lines, const char *label, const struct finding *finding,
                   size_t most);
void why_add_holders(struct why_lines *lines, const struct diagnosis *diagnosis,
                     const struct finding *finding, size_t most);
/* The statements that would end the finding's holders, or NULL. The caller frees them. */
char *why_spell_ending(const struct profile *profile, const struct finding *finding);
/* With `in_detail`, a second line has its statement or stack. */
void why_add_waker(struct why_lines *lines, const struct finding *finding, bool in_detail);
