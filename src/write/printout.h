/* What a writer is to write, and on what. */
#pragma once

#include "analysis/compare.h"
#include "analysis/matches.h"

#include <stdio.h>

struct printout {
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
void printout_fit(struct printout *out, int fd);

/* `style` is an ANSI attribute, or NULL. It has an effect only where colour is wanted. */
void printout_styled(const struct printout *out, const char *style, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Writes the share of all samples, six columns wide, coloured by its size. */
void printout_share(const struct printout *out, uint64_t count);
/* Writes `name`, without its middle if it would not fit the terminal after `used` columns. */
void printout_name(const struct printout *out, const char *style, const char *name, size_t used);
/* The columns that a text takes up. */
size_t printout_columns(const char *text);
/* How much of a line fits in that many columns. Its styles take up none. */
size_t printout_bytes_within(const char *line, size_t columns);
/* The columns that a count needs here. */
int printout_count_width(const struct printout *out);

/* Writes "name", and "file" and "line" if it has them, as members of a JSON object. */
void printout_json_frame(const struct printout *out, uint32_t frame);
