/*
 * A capturer is one way to get captures: by /proc and ptrace, or from a core file. It finds the
 * threads, and keeps to itself whatever it remembers of them. It never walks a stack.
 */
#pragma once

#include "capture/pauses.h"
#include "capture/process.h"
#include "profile/waker.h"
#include "target/procfs.h"

/* What came of a capture. */
struct capture_feedback {
    struct stack_hints hints;       /* for the thread's next copy */
    bool may_reuse;                 /* CAPTURE_UNCHANGED may refer to it */
    bool again;                     /* the thread is to be captured once more in this round, */
    struct capture_request request; /* like this */
};

/* A thread that a lock names as its holder. */
struct lock_owner {
    pid_t pid, tid; /* 0 if there is no such thread */
    char name[TASK_NAME_SIZE];
};

/* The end of a sleep in which a thread was sampled. */
struct waking_capture {
    struct thread_id sleeper;
    int64_t time;       /* on the monotonic clock */
    int64_t slept;      /* for how long */
    bool began_earlier; /* than pmp could see, so it slept for longer than that */
    enum waker_kind kind;
    struct capture *waker; /* for WAKER_THREAD: that thread, as it did it. Otherwise NULL. */
};

/* How long a thread waited for a CPU, each time that it did, in the buckets of run.h. */
struct thread_delays {
    struct thread_id thread;
    uint32_t counts[DELAY_BUCKETS];
};

struct capturer {
    const struct capturer_ops *ops;
    struct pauses pauses;
    pid_t principal;           /* the first process; its program is the run's */
    size_t first_thread_count; /* about how many threads there were at the start */
    bool found_threads;        /* the last round had live threads, even if none was wanted */
    bool is_behind;            /* later rounds have been read, so the last one is some time ago */
    enum capture_kind kind;
    struct text passed_over; /* a line for each way that was tried in vain */
    /* After begin_round(): the threads whose carried captures no longer hold. */
    pid_list moved;
    bool wants_all;      /* a new driver sets this: it has no captures to carry on */
    bool wakes_sleepers; /* so they need a moment before they can be seen asleep again */
};

struct capturer_ops {
    /* Returns the time of the round, in microseconds since 1970. */
    int64_t (*begin_round)(struct capturer *capturer, bool is_last);
    /*
     * Returns a capture for the caller to destroy, or NULL if there is none left in this round. It
     * returns one only while no stop is pending, so the caller can take its time.
     */
    struct capture *(*next)(struct capturer *capturer);
    /* Returns whether it will try to capture the thread again. */
    bool (*take_feedback)(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback);

    /* The process with that id, or NULL. It lives until the next round. */
    struct process *(*process)(struct capturer *capturer, pid_t pid);
    /* `id` is as a lock of process `pid` records it. Other processes can hold a shared lock. */
    struct lock_owner (*find_owner)(struct capturer *capturer, pid_t pid, pid_t id, bool shared);
    /* Where a thread is now. Returns false unless it is off its CPU, and has not been woken. */
    bool (*peek)(struct capturer *capturer, struct thread_id thread, struct system_call *call,
                 struct task_counters *counters);

    /*
     * These two can be NULL. After begin_round(), each gives what has happened since the round
     * before, oldest first, until it returns false. The caller destroys a waker's capture, which
     * cannot be taken again.
     */
    bool (*next_waking)(struct capturer *capturer, struct waking_capture *waking);
    bool (*next_delays)(struct capturer *capturer, struct thread_delays *delays);
};
