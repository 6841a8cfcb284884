/*
 * How a server or a runtime tells pmp which of its stacks mean rest, work, or which kind of wait.
 *
 * The patterns (see profile/pattern.h) are tried on the short names of a sleeping thread's stack,
 * and the first rule that matches decides. These made-up frames are added to the stack first:
 *
 *   in place of the C library's frames, the kind of sleep:
 *     (mutex) (rwlock) (lock) (file lock) (server lock) (condition) (semaphore) (futex) (join)
 *     (events) (poll) (accept) (sleep) (signal) (aio) (sync) (file read) (file write) (state D)
 *     (receive) (send) (connect) (read) (write) (open) (child)
 *     (stopped) (frozen) (other)
 *     (unknown)    in a dump: the innermost function has no name, and may not even sleep
 *   after (server lock), the lock's name, as -f waits shows it
 *   after the outermost frame, in this order:
 *     (statement)  the thread's session is known to be in a statement
 *     (dump)       the source has only stacks, and not the states of threads
 *     (timed)      the C library's function has a timeout
 *     the server's own name for the wait, such as Lock:tuple
 *     what the sampler saw; see enum wait_evidence:
 *       (no waker) (unread) (unanswered) (outbound) (nothing due) (lock value) (holder gone)
 *       (holder listens) (one child) (supervises)
 *     (io worker)  the kernel runs the thread, for io_uring
 *     (shallow)    the stack is whole and short, like that of a helper thread in its main loop
 *     (script)     and after it, each frame of a script as FILE:FUNCTION, innermost first
 *
 * The rules of a program that `is_general` also see those of activity/marks.h.
 *
 * A function with no name is `module+` and perhaps an offset, or `??` in some dumps.
 */
#pragma once

#include "profile/activity.h"

#include <stddef.h>

struct activity_rule {
    const char *pattern;
    struct verdict verdict;
};

/* Functions that do nothing but sleep in one way. */
struct sleep_functions {
    const char *kind;  /* such as "(futex)" */
    const char *names; /* a pattern of one frame */
};

/* Threads that wait for the first cause are, as a rule, held up by whoever waits for the second,
 * which is a pattern. */
struct cause_link {
    const char *follower, *leader;
};

/* What work is for, where that tells a user more than its functions do. It completes "mostly for
 * ...". */
struct remark {
    const char *pattern, *text;
};
#define REMARK_ROLLBACK "a rollback"
#define REMARK_SPILL "temporary files, as a sort or a join does not fit in memory"
#define REMARK_LOGINS "new connections"

/* How a user ends what holds a server's lock. */
struct ending {
    const char *before_id, *after_id; /* a statement, around the connection's number */
    const char *of_prepared;          /* advice for a transaction that has no connection */
    bool is_by_process;               /* it is for sessions with SESSION_IS_PROCESS */
};

/* Each list ends with {0}, and each member may be NULL. */
struct known_program {
    /* The rules hold for a process that has such a name, module or function; with NULL, for any. */
    const char *signs;
    const struct activity_rule *rules;
    const struct remark *remarks;
    struct ending ending;
    bool is_general;    /* its rules use the marks, which cost more */
    bool is_event_loop; /* one thread does its work, however many helpers it has */

    /* These three hold for any process. */
    const struct sleep_functions *sleeps;
    const char *wrappers; /* functions that many waits pass through, and that tell none apart */
    const struct cause_link *links;
};

/* Verdicts. A cause completes "waiting for ...". */
// clang-format off
#define ON_LOCK(cause) {ACTIVITY_LOCK, cause, false}
#define ON_DISK(cause) {ACTIVITY_DISK, cause, false}
#define ON_NETWORK(cause) {ACTIVITY_NETWORK, cause, false}
#define ON_OTHER(cause) {ACTIVITY_WAIT, cause, false}
#define IDLE {ACTIVITY_IDLE, NULL, false}
#define EXPECTED {ACTIVITY_WAIT, NULL, true}
#define UNEXPLAINED {ACTIVITY_WAIT, NULL, false}
#define WHILE_UNREAD(cause) ON_OTHER(cause ", while requests go unread")
#define SLOW_CLIENT ON_NETWORK("a client that does not read")
#define SILENT_CLIENT ON_NETWORK("a client that does not send")
#define IN_STATEMENT ON_OTHER("something inside a statement")

#define CAUSE_COMMIT "the log to be written for a commit"
#define CAUSE_SYNC "a sync to the disk"
#define CAUSE_NO_WAKER "a wake-up that no thread is left to give"
#define CAUSE_WRITE "a write to the disk"

/* The kinds of sleep that do not say what they are for. */
#define PASSIVE "(condition)|(semaphore)|(futex)|(join)|(events)|(poll)|(sleep)|(signal)|(aio)|(child)|(other)"
/* The same, for a rule whose function only ever sleeps, and so also fits a dump with no names inside it. */
#define ASLEEP PASSIVE "|(unknown)"
/* The sleeps that stall an event loop, and that no general rule gives a cause. */
#define BLOCKED PASSIVE "|(read)|(receive)|(open)"
// clang-format on
