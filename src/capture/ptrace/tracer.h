/*
 * Stops threads for just long enough to copy their registers and stacks.
 * One thread uses a tracer at a time, and every thread of pmp must have SIGCHLD blocked.
 */
#pragma once

#include "capture/live/priority.h"
#include "capture/pauses.h"
#include "capture/ptrace/turn.h"
#include "capture/syscall_restart.h"

#include <stdatomic.h>

enum { TRACER_MOST_PENDING = 512 };

/*
 * A thread that has been asked to stop. If it goes into state D first, it can be neither served nor
 * detached, and the round goes on without it. It stays here as a straggler, with no capture, since
 * the request can still break its system call, which must then be mended.
 */
struct pending {
    pid_t pid, tid;
    struct system_call seen;  /* just before it was first asked */
    bool reaped;              /* it has died, and its status is collected */
    enum following following; /* if it is followed, it stays here as a straggler too */
    long resumed_call;        /* for FOLLOW_TO_RESTART, its number */
    int taken_stop; /* before Linux 4.7: the status of a stop that has been collected, or 0 */
    bool is_alone;  /* its process had no other thread when it was asked */
    struct turn turn;
    int64_t asked_at, free_at; /* free_at: when it was last known not to have stopped */
    int64_t
        asleep_since;  /* when it was first seen in a sleep that the request does not end, or 0 */
    void *word_reader; /* libunwind-ptrace's, where memory cannot be copied */
};

struct tracer {
    struct pending pending[TRACER_MOST_PENDING];
    _Atomic size_t count;
    size_t awaited;    /* those that are not stragglers */
    int child_signals; /* a signalfd, which is readable when a thread has stopped */
    /* __WALL, without which waitid sees only main threads; or 0 before Linux 4.7, which refuses it.
     */
    int all_threads;
    turn_list done; /* where turns go once their threads are free, or have been missed */
    struct pauses *pauses;
    unsigned char *buffer;    /* for a stack copy */
    struct task self;         /* the tracing thread, whose wait for a CPU adds to a pause */
    struct priority priority; /* raised from just before a stop until none is pending */
    int64_t next_check;       /* for threads that will not stop */
    /* Only the exit of the tracing thread frees a thread that never stops. */
    bool must_exit;
};

void tracer_init(struct tracer *tracer, struct pauses *pauses);
void tracer_deinit(struct tracer *tracer);
/* Each tracing thread calls these first and last. */
void tracer_enter(struct tracer *tracer);
void tracer_leave(struct tracer *tracer);

/* Asks the turn's thread to stop, and fills in its capture. The turn comes back in `done`, whatever
 * happens. */
void tracer_ask(struct tracer *tracer, const struct turn *turn);
/* Whether the thread is attached, so that if it is stopped, it is waiting for tracer_poll(). */
bool tracer_holds(const struct tracer *tracer, pid_t tid);
/* Serves the threads that have stopped by now. Call it every few microseconds while any are
 * pending. */
void tracer_poll(struct tracer *tracer);
/* Waits until a turn is done, but at most until that time. */
void tracer_wait(struct tracer *tracer, int64_t until);
/* Lets the priority follow how pmp has fared since the last call. */
void tracer_note_round(struct tracer *tracer);
/* Sleeps, at most until that time or until `fd` (if not -1) is readable, and serves who stops. */
void tracer_sleep(struct tracer *tracer, int64_t until, int fd);

/* For another thread, when the tracing one is stuck: counts the pauses that are still going on. */
void tracer_count_open_pauses(const struct tracer *tracer);
