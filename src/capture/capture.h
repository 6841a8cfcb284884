/*
 * A capture is what was read of one thread at one instant. Once a capturer has handed it over,
 * nothing changes it, and it points at no thread or process: it can be kept, or made up by a test.
 */
#pragma once

#include "profile/sample.h"
#include "servers/server.h"
#include "symbol/space.h"
#include "target/task.h"
#include "unwind/stack_copy.h"

/* For a thread that was in the kernel: only the code at its PC can tell whether in a call, and in
 * which. */
enum { CALL_IN_CODE = -3 };

#define LABEL_IO_WORKER "[io_uring]"

/* Why a thread is captured. All zeros is its first capture in a round. */
struct capture_request {
    unsigned attempt;      /* how many captures of it came before in this round */
    bool needs_registers;  /* those of a sleeper, which only a stop gives */
    bool needs_same_sleep; /* as in the capture before, whose state it is to keep */
};

/* How much of a stack to copy, as learnt from earlier walks. All zeros at first. */
struct stack_hints {
    uint64_t top;    /* just above the SP of its root */
    uint64_t bottom; /* the lowest SP seen under that root */
    size_t limit;    /* how much to copy where the stack's end is not known */
    /* With SP near `switch_from`, the walk went on to other stacks at these addresses, or 0. */
    uint64_t switch_from, switch_to[STACK_PARTS - 1];
    /* A runtime's tasks come and go, so these two say how to find a task's stack, and not where. */
    struct stack_link links[2]; /* the latest first; a call back into the runtime adds a second */
    bool follows_frames;        /* the chain of frame pointers has led to another stack */
};

/* Contended locks, each by the address at which it records its holder. */
enum { MOST_CONTENDED_LOCKS = 8 };
struct lock_addresses {
    size_t count;
    uint64_t of[MOST_CONTENDED_LOCKS];
};

/* A stack, with all that must be read in the same instant. */
struct captured_stack {
    struct stack_copy copy;
    struct stack_hints hints;     /* by which it was copied */
    struct system_call seen;      /* what the thread was in just before */
    long call;                    /* the system call that the copy is in, or NO_SYSTEM_CALL */
    bool is_newborn;              /* it has yet to return from the clone that made it */
    unsigned generation;          /* of the address space, before the copy */
    struct space_check checked;   /* which libraries were seen in place */
    struct lock_addresses held;   /* the contended locks that named this thread as their holder */
    char *file;                   /* what the descriptor of its call leads to, or NULL */
    struct session_copy *session; /* or NULL, if nobody asked */
    char *kernel;                 /* its kernel stack as /proc spells it, or NULL */
    bool has_holes; /* pages that an interrupt could not read are zeros, as they mostly are in truth
                     */
    bool is_torn;   /* the thread woke during the copy, and may have changed its stack */
    bool is_bare;   /* it did so at each try, so there are only registers */
    unsigned sharers; /* how many captures have it, beside the first */
};

struct capture {
    pid_t pid, tid;
    int64_t time;              /* on the monotonic clock */
    char name[TASK_NAME_SIZE]; /* "" if no output shows names */
    enum capture_method method;
    enum thread_state state;
    enum activity activity;        /* ACTIVITY_CPU or ACTIVITY_QUEUED, where that is known */
    struct task_counters counters; /* from just before the copy */
    struct capture_request request;
    bool is_carried;   /* it stands for the later rounds too; see `moved` in struct capturer */
    const char *label; /* for CAPTURE_UNREAD */
    struct captured_stack
        *stack; /* NULL for CAPTURE_UNREAD; and for CAPTURE_UNCHANGED, unless it is a repeat */
};

/* A new capture of a thread that stood as in that one at another time too. It shares the stack. */
struct capture *capture_repeat(const struct capture *capture, int64_t time,
                               struct capture_request request);
/* About how much memory it takes. */
size_t capture_size(const struct capture *capture);
void capture_destroy(struct capture *capture);
