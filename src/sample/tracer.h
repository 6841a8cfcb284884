/*
 * Stops threads for just long enough to copy their registers and stacks. The only caller of ptrace.
 * One thread uses a tracer at a time, and every thread of pmp must have SIGCHLD blocked.
 */
#pragma once

#include "sample/copy.h"
#include "sample/priority.h"

#include <stdatomic.h>

enum { TRACER_MOST_PENDING = 128 };

typedef VEC(struct capture *) capture_list;

struct pending {
    struct capture *capture;
    int64_t asked_at, free_at; /* free_at: when it was last known not to have stopped */
    int64_t asleep_since;
    void *word_reader; /* libunwind-ptrace's, where memory cannot be copied */
};

struct tracer {
    struct pending pending[TRACER_MOST_PENDING];
    _Atomic size_t count;
    capture_list *done; /* where captures go once their threads are free, or have been missed */
    struct cost *cost;
    unsigned char *buffer;
    struct task self;
    struct priority priority; /* raised from just before a stop until none is pending */
    /* A thread that never stopped cannot be detached. The exit of the tracing thread frees it. */
    bool must_exit;
};

void tracer_init(struct tracer *tracer, capture_list *done, struct cost *cost,
                 unsigned char *buffer);
/* Each tracing thread calls these first and last. */
void tracer_enter(struct tracer *tracer);
void tracer_leave(struct tracer *tracer);

/* Asks the capture's thread to stop. The capture comes back in `done`, whatever happens. */
void tracer_ask(struct tracer *tracer, struct capture *capture);
/* Serves the threads that have stopped by now. Call it every few microseconds while any are
 * pending. */
void tracer_poll(struct tracer *tracer);
/* Serves or gives up on all that are pending. */
void tracer_drain(struct tracer *tracer);
