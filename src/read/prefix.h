/* What a log, a mail or Markdown has put before each line of a dump. */
#pragma once

#include "read/reader.h"
#include "read/syntax.h"

/* All zeros is none. */
struct prefix {
    bool is_quoted;
    char *pattern; /* of a log's; see mask() */
    size_t gap;    /* lines that have had nothing else, since the last that had */
};

/* Finds it from the first lines, as that under which they are best understood. */
void prefix_find(struct prefix *prefix, const line_list *lines,
                 const struct reader *const *readers);
void prefix_deinit(struct prefix *prefix);
/* A quick test: whether prefix_strip() would leave the line as it is. */
static inline bool prefix_is_absent(const struct prefix *prefix, const struct line *line)
{
    return !prefix->is_quoted && !prefix->pattern && !prefix->gap && !is_fence(line->text);
}

enum stripped {
    STRIPPED_BLANK,   /* nothing is left */
    STRIPPED_FOREIGN, /* it has another prefix, so another program wrote it to the same log */
    STRIPPED_TEXT
};

/* Takes it off the line, if that has it. */
enum stripped prefix_strip(struct prefix *prefix, struct line *line);
