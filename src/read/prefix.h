/*
 * Finds and removes what a log, a mail or Markdown has put before each line of a dump.
 *
 * A log's prefix is described by a mask: its text, with one character in place of each number and
 * of each word that changes within a log. Every run of a line's first words is a candidate, and the
 * mask is chosen without which the readers understand the most.
 */
#pragma once

#include "read/reader.h"
#include "read/syntax.h"

/* All zeros is none. The caller frees the mask. */
struct prefix {
    bool is_quoted; /* with > */
    char *mask;
    size_t gap; /* lines that have had nothing else, since the last that had */
};

void prefix_find(struct prefix *prefix, const line_list *lines,
                 const struct reader *const *readers);

enum stripped {
    STRIPPED_BLANK,   /* nothing is left */
    STRIPPED_FOREIGN, /* it has another prefix, so another program wrote it to the same log */
    STRIPPED_TEXT
};

/* Takes it off the line, if that has it. */
enum stripped prefix_strip(struct prefix *prefix, struct line *line);
