/* The lines of a dump that were not understood, and whether they are too many to trust the rest. */
#pragma once

#include "read/reader.h"

/* A line, as a message names it. All zeros is none. */
struct quote {
    uint64_t number;
    char start[64];
};

/* Does nothing if it has a line already. */
void quote_keep(struct quote *quote, const char *text, uint64_t number);

/* All zeros is none. A log's dated lines are taken to be no part of the dump. */
struct strangers {
    uint64_t all;
    struct quote first;
    uint64_t understood, well_understood;
    /*
     * Stacks of one frame look just like any list of names and numbers. They are refused if a line
     * is odd, and may have more strangers around them if all lines are aligned.
     */
    struct quote odd;
    const char *oddity;
    uint64_t aligned;
    uint64_t undated, like_frames;
    uint64_t inner;    /* the undated ones between two lines that were understood */
    uint64_t trailing; /* and those since the last such line */
};

void strangers_add(struct strangers *strangers, const char *text, uint64_t number, uint64_t lines);
/* For lines that are known to be a log's. */
void strangers_add_dated(struct strangers *strangers, const char *text, uint64_t number,
                         uint64_t lines);
static inline void strangers_pass(struct strangers *strangers, uint64_t lines)
{
    strangers->inner += strangers->understood ? strangers->trailing : 0;
    strangers->trailing = 0;
    strangers->understood += lines;
}
/*
 * Fails if what was read is a guess; otherwise warns of them, if there are any. `is_proven`: some
 * line, or the file's name, could be of no other format.
 */
bool strangers_judge(const struct strangers *strangers, const struct reader *reader, bool is_proven,
                     const char *name, struct error *error);
