/*
 * The formats that pmp reads. A reader is given records: lines, with their wrapped parts joined
 * again. To add one, write it and list it in dump.c.
 */
#pragma once

#include "read/builder.h"
#include "read/line_cache.h"

/* How strongly a line speaks for a format. */
enum evidence { FOREIGN, PIECE /* of a wrapped line */, FITS, HINTS = 6, PROVES = 60 };

/* What readers keep from record to record. Each uses the part that it needs. */
struct reading {
    struct builder builder;
    /* Backtraces. */
    uint64_t next_frame; /* the number that is due in this stack */
    uint64_t pid;
    uint32_t process; /* a string */
    bool headed;      /* a line has named a thread */
    bool has_lone_frame;
    uint32_t
        lone_frame; /* a #0 under no heading, which counts only if the file has no other stack */
    struct line_cache cache;
    /* perf. */
    char *event; /* the kind that is counted */
    uint64_t other_events;
    bool skipping; /* the frames of another kind of event */
    bool has_modules;
    /* Stacks with counts. */
    uint64_t stacks, stacks_with_two_counts;
};

struct reader {
    const char *name;
    enum evidence (*recognize)(const char *line);
    /* Whether `line` is more of `record`. `cut`: that ended just where the file's lines are cut. */
    bool (*continues)(const struct reading *reading, const char *record, const char *line,
                      bool cut);
    /* Returns false if the record makes no sense. */
    bool (*take)(struct reading *reading, const char *record, size_t length);
    /* Optional. Returns NULL, or a warning for the caller to free. */
    char *(*finish)(struct reading *reading);
    unsigned lacks; /* facts that the format never has */
};

extern const struct reader gdb_reader, eu_stack_reader, perf_reader, dtrace_reader, folded_reader,
    text_reader;
