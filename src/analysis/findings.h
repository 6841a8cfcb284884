/* Waiting threads, grouped by the very thing that they wait for, in the order of their troubles. */
#pragma once

#include "analysis/troubles.h"

struct waiting_stack {
    uint64_t samples;
    uint32_t node;
};

/* The samples that waited while the holder, whichever thread it was, was in one place. */
struct holding {
    uint64_t samples;
    struct holder holder; /* the thread is the one with the lowest id */
    uint32_t threads;
};

struct finding {
    uint32_t trouble; /* its place among the troubles; NO_TROUBLE for idle threads */
    enum activity activity;
    bool is_deadlock;
    uint32_t cause;
    struct object object;
    bool has_many_files; /* they differ from the object's only in their numbers */
    uint32_t syscall, state;
    uint64_t samples;
    VEC(uint32_t) tallies;
    VEC(struct waiting_stack) stacks; /* the largest first, as are the holdings */
    VEC(struct holding) holdings;
};
typedef VEC(struct finding) finding_list;

/* The order depends on names and counts only, not on ids. The profile needs SHAPE_WAITS. */
void findings_init(finding_list *findings, const struct profile *profile);
void findings_deinit(finding_list *findings);
