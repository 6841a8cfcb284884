/*
 * A reader describes one format, mostly as a table of rules for its lines. The same table tells
 * whether a file is of that format and reads it. dump.c explains the whole way of a line.
 */
#pragma once

#include "read/layout.h"
#include "read/line_cache.h"
#include "read/pattern.h"
#include "read/settings.h"

/* How strongly a line speaks for a format. The values are its votes. */
enum evidence {
    FOREIGN,
    PIECE,         /* it could be the middle of a wrapped line */
    FITS,          /* other text has such lines too */
    HINTS = 6,     /* other formats have such lines too */
    PROVES = 60,   /* only this format has such lines */
    SETTLES = 6000 /* it outweighs the many lines around it that pass for another format's */
};

/* The state of backtrace.c, for the formats whose frames are numbered. */
struct backtrace {
    uint64_t next_frame; /* the number that is due in this stack */
    uint64_t pid;
    uint64_t other_threads; /* that this stack stands for */
    bool has_heading;       /* a line has named this stack's thread */
    bool is_closed;         /* no more frames belong to this stack */
    bool has_lone_frame, has_held_stack;
    uint32_t lone_frame;                     /* see backtrace_end() */
    uint32_t held_stack;                     /* a node; see backtrace_hold() */
    uint64_t missing_frames, dropped_frames; /* in short gaps, and after long ones */
};

/* All that a reader's functions work on. */
struct reading {
    struct builder builder;
    const struct dump_settings *settings;
    struct layout layout;
    struct backtrace backtrace;
    struct line_cache cache;
    struct text warning; /* about the whole file */
    void *own;           /* the reader's state, which is all zeros at first */

    /* The record that is being taken: a line, together with those that it was wrapped onto. */
    struct line record;
    struct fields fields; /* what its rule has found in it */
    bool starts_paragraph;
    uint64_t paragraph; /* its number */
    /* What the reader says of it. Only a weak reader sets the last two; see coverage.h. */
    bool is_left_out;
    const char *oddity; /* how it differs from what the format's tools write, or NULL */
    bool is_aligned;    /* its columns are exactly those of the format */
};

/* A kind of line. A line is of that kind if it matches the pattern and `parse` accepts it. */
struct rule {
    const char *pattern;
    /* Optional. It gets the pattern's fields, whose `rest` is the whole line unless %r is used. */
    bool (*parse)(struct fields *fields);
    /* Without this, the line is passed over in silence. */
    void (*take)(struct reading *reading);
    enum evidence evidence;
};

/* Only the name and the rules are required. */
struct reader {
    const char *name;
    /* The first that fits a line applies, and with none it is left out. They end with {0}. */
    const struct rule *rules;
    /* Patterns of the lines with which its stacks begin, ended by NULL. At one of these, it takes
     * over a file that began in another format. */
    const char *const *headings;
    size_t own_size;
    /* Replaces the rules' evidence, for a format whose lines are known only by their context. */
    enum evidence (*recognize)(const struct line *line);
    /* Sees the first lines of the file before any is taken. */
    void (*survey)(struct reading *reading, const line_list *lines);
    /* Whether `line` is more of `record`. `cut`: that ends just where the file's lines are cut. */
    bool (*continues)(const struct reading *reading, const char *record, const char *line,
                      bool cut);
    /* Ends the last stack, and releases what `own` holds. */
    void (*finish)(struct reading *reading);

    unsigned lacks, has;       /* facts that the format never has; and that it has, unlike most */
    bool is_weak;              /* other text can pass for it, so most lines must be understood */
    bool has_long_words;       /* its lines mostly have no blank at which to be wrapped */
    bool has_events;           /* so that --event and --weight apply */
    const char *extensions[2]; /* of files that are surely of this format */
    const char *advice;        /* how to run its tool, for a file with no frames */
};

/* The rule for a line, or NULL. It fills in `fields`. */
const struct rule *rule_find(const struct rule *rules, const char *line, struct fields *fields);
enum evidence rule_evidence(const struct rule *rules, const char *line);
enum evidence reader_evidence(const struct reader *reader, const struct line *line);

/* A `parse` for a line that is only a count. */
bool is_count_line(struct fields *fields);

/* What many rules do. Those for numbered frames are in backtrace.h. */
void reading_leave_out(struct reading *reading);
void reading_add_frame(struct reading *reading);
/* Gives the last frame the file and line in the fields, unless it has them. */
void reading_locate_frame(struct reading *reading);
/* The `finish` of a format in which each stack is followed by its count. */
void reading_drop_uncounted(struct reading *reading);
