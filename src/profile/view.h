/*
 * A view turns a profile into the one that a format shows. It shortens names, filters and cuts
 * stacks, adds the labels of --by, and has each sample's activity judged where that is wanted. It
 * also cleans all foreign text, so a writer has only its own separators to escape.
 */
#pragma once

#include "profile/profile.h"
#include "util/text.h"

#include <regex.h>

enum view_key {
    BY_PROCESS,
    BY_THREAD,
    BY_NAME,
    BY_STATE,
    BY_SYSCALL,
    BY_ACTIVITY,
    BY_CONNECTION,
    BY_QUERY,
    BY_TITLE,
    BY_HOST,
    BY_USER,
    BY_DATABASE,
    BY_WAIT,
};
enum { BY_COUNT = BY_WAIT + 1 };
extern const char *const view_key_names[BY_COUNT];
extern const unsigned view_key_facts[BY_COUNT];

/* All zeros shows every sample, under raw names. The patterns and the ids are borrowed. */
struct view {
    /* Appends the name to show for a function. */
    void (*rename)(const char *raw, struct text *shown);
    /* Returns a verdict for each tally. It must be set if activities are wanted. */
    struct verdict *(*judge)(const struct profile *profile);
    bool with_activities; /* fill them in even if no filter or label needs them */
    bool brief;           /* hide glibc's cancellation helpers, except in backtraces */
    bool lines;           /* inlined frames, files and lines */
    bool kernel;          /* kernel frames, marked as such */
    const regex_t *thread, *focus, *ignore, *root;
    const pid_t *tids; /* if there are any, only these threads */
    size_t tid_count;
    unsigned states;     /* a bit for each thread_state to keep; 0 keeps all */
    unsigned activities; /* the same for each activity */
    uint64_t depth;      /* 0 for no limit */
    enum view_key by[BY_COUNT];
    size_t by_count;
    bool invert; /* callers under callees, in a tree or a graph */
};

/* What the result is for. Unless it keeps addresses, frames that look the same become one. */
enum view_shape {
    SHAPE_STACKS,
    SHAPE_BACKTRACES, /* keeps addresses and modules; the profile needs a timeline */
    SHAPE_ADDRESSES,  /* keeps modules, build ids and offsets; has activities */
    SHAPE_WAITS,      /* has activities */
    SHAPE_TREE,
    SHAPE_GRAPH,     /* a frame for each function, whatever the line */
    SHAPE_FUNCTIONS, /* the same, but never inverted */
};

/* Appends the name of what a judged sample waits for: the server's own, or else pmp's; or nothing.
 */
void view_name_wait(const struct profile *profile, const struct context *context,
                    struct text *name);

bool view_groups_by(const struct view *view, enum view_key key);
bool view_keeps_thread(const struct view *view, const struct profile *profile,
                       const struct context *context);
/* The facts that its filters and labels need. */
unsigned view_needs(const struct view *view);

/* Returns a new profile. */
struct profile *view_apply(const struct view *view, const struct profile *profile,
                           enum view_shape shape);
