/* What a writer is to write, and on what. */
#pragma once

#include "profile/compare.h"
#include "profile/matches.h"

#include <stdio.h>

struct page {
    const struct profile *profile; /* as a view has made it */
    FILE *stream;                  /* write errors are left on it */
    uint64_t least;                /* nodes with fewer samples are hidden */
    bool inverted;
    size_t most_rows;                     /* of stacks or functions; 0 for all */
    const struct comparison *comparisons; /* for a difference */
    size_t comparison_count;
    const match_list *matches; /* for a search */
    size_t width;              /* of the terminal, or 0 */
    bool colour, unicode;
};

#define STYLE_HEADING "1"
#define STYLE_FAINT "2"

/* Fills in the last three, for output to `fd`. */
void page_fit(struct page *page, int fd);

/* `style` is an ANSI attribute, or NULL. It has an effect only where colour is wanted. */
void page_print(const struct page *page, const char *style, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Writes the share of all samples, six columns wide, coloured by its size. */
void page_share(const struct page *page, uint64_t count);
/* Writes `name`, without its middle if it would not fit the terminal after `used` columns. */
void page_name(const struct page *page, const char *style, const char *name, size_t used);
/* The columns that a text takes up. */
size_t page_columns(const char *text);
/* How much of a line fits in that many columns. Its styles take up none. */
size_t page_bytes_within(const char *line, size_t columns);
/* The columns that a count needs here. */
int page_count_width(const struct page *page);

/* Writes "name", and "file" and "line" if it has them, as members of a JSON object. */
void page_json_frame(const struct page *page, uint32_t frame);
