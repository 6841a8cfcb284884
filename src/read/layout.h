/* What was done to all the lines of a pasted dump: quoting, indenting, and cutting to a width. */
#pragma once

#include "read/input.h"
#include "read/reader.h"

typedef VEC(struct line) line_list;

struct layout {
    bool quoted;     /* as in a reply to a mail */
    size_t indent;   /* that every line has */
    size_t cut_at;   /* the width at which all lines were cut, even in mid-word; or 0 */
    size_t words_at; /* the width at which only words too long for a line were; or 0 */
};

static inline size_t quote_length(const char *text)
{
    return *text == '>' ? strspn(text, "> ") : 0;
}

/* Fills in all but `quoted`, from the first lines. */
void layout_measure(struct layout *layout, const line_list *lines, const struct reader *reader);
/* Whether the line may end in the middle of a word. */
bool layout_is_cut(const struct layout *layout, const struct line *line);
