/* What was done to all the lines of a pasted dump: indenting, spacing, and cutting to a width. */
#pragma once

#include "read/input.h"

struct layout {
    size_t indent;       /* that every line has */
    size_t gap;          /* the blank lines that part any two lines */
    bool has_paragraphs; /* more blank lines than that part its stacks */
    bool has_tabs;       /* some lines, but not all, begin with a tab */
    size_t cut_at;       /* the width at which all lines were cut, even in mid-word; or 0 */
    size_t words_at;     /* the width at which only words too long for a line were; or 0 */
};

/* From the first lines. `has_long_words`: it is usual for a line to have no blank. */
void layout_measure(struct layout *layout, const line_list *lines, bool has_long_words);
/* Whether the line may end in the middle of a word. */
bool layout_is_cut(const struct layout *layout, const struct line *line);
