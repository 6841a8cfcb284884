/*
 * Counts the lines that were understood and those that were left out, and tells whether the stacks
 * can be trusted. The less a file proves its format, the more of it must be understood.
 * The formats that are printed amid other text, such as a panic, pass over that text by a rule, so
 * it is not counted here.
 */
#pragma once

#include "read/reader.h"

/* A line, as a message names it. All zeros is none. */
struct quote {
    uint64_t number;
    char start[64];
};

/* Does nothing if it has a line already. */
void quote_keep(struct quote *quote, const struct line *line);

/* All zeros is the state at the start of a file. */
struct coverage {
    struct quote proof; /* the first line that can be of no other format */
    struct quote first; /* that was left out */
    uint64_t understood, left_out;
    /* Of the lines that were left out: */
    uint64_t undated;     /* those that are not a log's, and so may belong to the dump */
    uint64_t like_frames; /* those that begin as a numbered frame does */
    uint64_t inner;       /* the undated ones between two lines that were understood */
    uint64_t trailing;    /* the undated ones since the last that was */
    /*
     * Of a weak reader's lines. Stacks of one frame look like any list of names and numbers, so
     * they are refused if a line is odd, and may have more text around them if all lines are
     * aligned.
     */
    uint64_t with_callers, aligned;
    struct quote odd;
    const char *oddity;
};

static inline void coverage_understand(struct coverage *coverage, uint64_t lines)
{
    coverage->inner += coverage->understood ? coverage->trailing : 0;
    coverage->trailing = 0;
    coverage->understood += lines;
}

/* For the record that a weak reader has just taken, which was made of so many lines. */
void coverage_weigh(struct coverage *coverage, const struct reading *reading, uint64_t lines,
                    enum evidence evidence);
void coverage_leave_out(struct coverage *coverage, const struct line *record, uint64_t lines,
                        bool is_dated);
/* Fails if what was read is a guess. Otherwise it warns if any lines were left out. */
bool coverage_judge(const struct coverage *coverage, const struct reader *reader, const char *name,
                    struct error *error);
