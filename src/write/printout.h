/* What a writer is to write, and on what. */
#pragma once

#include "compare/comparison.h"
#include "diagnosis/loads.h"
#include "profile/matches.h"
#include "terminal/terminal.h"
#include "util/json.h"

#include <stdio.h>

/* What was asked for, in the user's words, for the formats that are passed on to other readers. */
struct origin {
    const char *const *sources; /* none for a live run */
    size_t source_count;
    char *filters; /* the options that drop or cut stacks, as in "--state running"; or NULL */
};

struct printout {
    const struct profile *profile;        /* as a view has made it */
    const struct comparison *comparisons; /* for a difference */
    size_t comparison_count;
    const match_list *matches;          /* for a search */
    const struct load *loads;           /* for a list of runs */
    const struct timing_result *timing; /* for the table of pmp time */
    const struct text *text;            /* for output that is laid out already */
    /* For each of the profile's incidents, a view of just that period; or NULL, as the array can
     * be. */
    struct profile *const *stalls;
    bool as_json;     /* for a diagnosis or a difference */
    double fail_over; /* the percentage over which a rise is a regression; or 0 or less */
    bool *saw_stall;  /* if not NULL, a diagnosis of a stall sets it */
    uint64_t least;   /* nodes with fewer samples are hidden */
    size_t most_rows; /* of stacks or functions; 0 for all */
    bool inverted;    /* callers are under their callees */
    struct origin origin;
    uint64_t idle[SIDES]; /* the samples of idle threads that a difference leaves out */

    FILE *stream;             /* write errors are left on it */
    struct terminal terminal; /* where the stream ends up */
};

#define STYLE_HEADING "1"
#define STYLE_FAINT "2"

/* Has `out` write into an empty text, which is complete after printout_close_text(). */
void printout_open_text(struct printout *out, struct text *text);
void printout_close_text(struct printout *out);

/* `style` is an ANSI attribute, or NULL. It has an effect only where colour is wanted. */
void printout_styled(const struct printout *out, const char *style, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* Writes its `text` as it is. */
void printout_text(const struct printout *out);
/* Writes the share of all samples, six columns wide, coloured by its size. */
void printout_share(const struct printout *out, uint64_t count);
/* Writes `name`, without its middle if it would not fit the terminal after `used` columns. */
void printout_name(const struct printout *out, const char *style, const char *name, size_t used);
/* How many bytes of `text` go on a row of that many columns, if it is broken between words. */
int printout_row_length(const char *text, size_t columns);
/* The columns that a count needs here. */
int printout_count_width(const struct printout *out);

/* Writes "name", and "file" and "line" if it has them, as members of a JSON object. */
void json_frame(struct json *json, const struct profile *profile, uint32_t frame);
