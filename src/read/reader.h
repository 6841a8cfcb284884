/*
 * A reader knows one format. dump.c picks it, joins the lines that were wrapped back into records,
 * and gives it those one by one.
 */
#pragma once

#include "read/builder.h"
#include "read/input.h"
#include "read/line_cache.h"
#include "read/settings.h"

/* How strongly a line speaks for a format. */
enum evidence {
    FOREIGN,
    PIECE /* of a wrapped line */,
    FITS,
    HINTS = 6,
    PROVES = 60,
    SETTLES = 6000
};

struct reading {
    struct builder builder;
    const struct dump_settings *settings;
    void *own; /* the reader's state, which is all zeros at first */

    /* Of the record's first line. */
    size_t inset;
    bool has_tab, starts_paragraph;
    /* Of the file: some lines but not all begin with a tab; blank lines part its stacks. */
    bool has_tabs, has_paragraphs;

    /* A weak reader sets these for a record that it takes; see strangers.h. */
    const char *oddity; /* how it differs from what the format's tools write, or NULL */
    bool is_aligned;    /* its columns are exactly those of the format */

    /* For backtrace.h. */
    uint64_t next_frame; /* the number that is due in this stack */
    uint64_t pid;
    uint32_t process; /* a string */
    bool headed;      /* a line has named a thread */
    uint64_t twins;   /* the other threads that this stack stands for */
    bool is_sealed;   /* no more frames belong to this stack */
    bool has_lone_frame;
    uint32_t
        lone_frame; /* a #0 under no heading, which counts only if the file has no other stack */
    bool has_held_stack;
    uint32_t held_stack;                     /* a node; see backtrace_hold() */
    uint64_t missing_frames, dropped_frames; /* in short gaps, and after long ones */
    struct line_cache cache;
};

struct reader {
    const char *name;
    size_t own_size;
    enum evidence (*recognize)(const struct line *line);
    /* Optional. Whether `line` is more of `record`. `cut`: that ended just where the file's lines
     * are cut. */
    bool (*continues)(const struct reading *reading, const char *record, const char *line,
                      bool cut);
    /* Returns false if the record makes no sense. */
    bool (*take)(struct reading *reading, const char *record, size_t length);
    /* Optional; it releases what `own` holds. Returns NULL, or a warning for the caller to free. */
    char *(*finish)(struct reading *reading);
    unsigned lacks, has; /* facts that the format never has; and that it has, unlike most */
    bool is_weak;        /* other text can pass for it, so most lines must be understood */
};

extern const struct reader gdb_reader, eu_stack_reader, coredumpctl_reader, lldb_reader,
    sanitizer_reader, rust_reader, jstack_reader, goroutines_reader, go_profile_reader, perf_reader,
    dtrace_reader, bpftrace_reader, bcc_reader, text_reader, folded_reader;
