/* What the sampler remembers of a thread from round to round, and one capture of it. */
#pragma once

#include "profile/profile.h"
#include "sample/cost.h"
#include "symbol/space.h"
#include "unwind/stack_copy.h"

/* How much of a stack to copy, as learnt from earlier walks. All zeros at first. */
struct stack_hints {
    uint64_t top;    /* just above the SP of its root */
    uint64_t bottom; /* the lowest SP seen under that root */
    size_t limit;
    /* With SP near `detour_from`, the walk went on to another stack at `detour_to`. */
    uint64_t detour_from, detour_to;
};

/* Whom the locks that a process is watched for named as their holders, at one moment. */
enum { MOST_WATCHED = MEMORY_MOST_SCATTERED };
struct owners {
    size_t count;
    uint64_t addresses[MOST_WATCHED];
    int32_t ids[MOST_WATCHED];
};

struct thread {
    struct process *process;
    struct task task;
    char name[TASK_NAME_SIZE];
    bool screened, needs_stat, counted, gone;
    struct stack_hints hints;

    /* Its last sample, if it was asleep then. */
    struct {
        struct task_counters mark;
        struct system_call call;
        uint32_t tally;
        bool truncated;
    } rest;
    long last_call; /* the last call other than restart_syscall that it slept in, */
    uint64_t last_call_sp, last_call_pc; /* and where */

    /* The registers of a stop that settled a doubt, and a digest of the stack that they gave. */
    struct registers settled;
    uint64_t settled_digest;
    uint64_t settled_switches; /* just before that stop */
    unsigned transfer_rounds;  /* for how many more it is watched before a stop; see look.c */

    /* Its latest sample. */
    struct {
        uint64_t round; /* plus one */
        uint64_t streak;
        uint32_t tally;
        struct owners owners;
    } now;
    struct {
        struct task_counters mark;
        int64_t time;
        unsigned cpu;
    } meter;
    pid_t inner_tid; /* 0 until it is needed */

    /* For this round only. */
    uint64_t queued_in;
    unsigned attempts;
    bool unwanted, wants_stop, cannot_stop, watched, has_moved_on;
};

struct capture {
    struct thread *thread;
    enum sample_source source;
    enum thread_state state;
    struct system_call seen; /* just before the copy or the stop */
    long call;               /* the system call that the stack is in */
    struct task_counters mark;
    unsigned generation;        /* of the address space, before the copy */
    struct space_check checked; /* with the copy */
    struct stack_copy snapshot;
    struct owners owners;
    char *file, *kernel; /* what its descriptor leads to, and its kernel stack; or NULL */
    int refusal;         /* the negative errno with which the kernel refused to stop it */
    bool missed;         /* it was asked to stop, and did not */
    bool newborn;        /* it has yet to return from the clone that made it */
};
