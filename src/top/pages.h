/* The text that top shows for some samples: a header, and the page that the user has chosen. */
#pragma once

#include "terminal/terminal.h"
#include "top/controls.h"

/* Each string has whole lines, with the styles of printout_styled(). */
struct picture {
    char *header;      /* the counts of activities, and what the sampling costs */
    char *finding;     /* the main one of `pmp why`, with its details if it is a stall */
    char *title;       /* of the page, with no newline */
    char *page;        /* whose lines can be wider than the terminal */
    bool has_heading;  /* the page's first line names its columns */
    bool by_paragraph; /* its lines make no sense alone */
};

/* `samples` is NULL before the first run. */
void picture_init(struct picture *picture, const struct profile *samples,
                  const struct controls *controls, struct terminal terminal);
void picture_deinit(struct picture *picture);
