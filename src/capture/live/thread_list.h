/* The threads of one process, with all that this capturer remembers of them. */
#pragma once

#include "capture/outer_stack.h"
#include "capture/perf/event.h"
#include "capture/process_set.h"

/* A turn that came up while the thread was still on its way to the stop of an earlier one. */
struct deferred_turn {
    uint64_t round;
    int64_t time;
    bool is_in_disk_wait; /* it has gone there on its way, and stops only afterwards */
    struct capture_request request;
};

struct thread {
    struct thread_list *list;
    struct task task;
    char name[TASK_NAME_SIZE];
    pid_t inner_tid;  /* its id in its own namespace; 0 until that is needed */
    uint64_t pointer; /* its thread pointer; 0 until that is needed */
    bool is_gone;
    bool is_unwanted; /* -t leaves it out, and it is read only to learn of its death */
    bool is_screened; /* under its present name, it is known to be wanted and to have a stack */
    bool needs_stat;  /* a reading without its `stat` has proved not to be enough */
    struct stack_hints hints;
    struct outer_stack outer;
    struct perf_event event;
    /* For sparing it: whether a stop has cut its call short, and its clock ticks when they were
     * last judged. */
    bool was_cut, is_mostly_in_kernel;
    struct {
        uint64_t user, kernel;
        int64_t read_at;
    } ticks;
    unsigned transfer_rounds; /* for how many more it may be in a transfer; see thread_reader.c */

    /* Its last copy, if it was asleep then. Otherwise the counters are not valid. */
    struct {
        struct task_counters counters;
        struct system_call call;
        enum thread_state state;
    } asleep;

    uint64_t lively_until; /* the last round in which it counts as one that has lately run */
    uint64_t busy_until;   /* the same, for having been copied as it ran */
    bool has_had_turn;
    /* As it stood in a stop that took it out of a sleep, until it is seen to have gone back. */
    struct task_counters woken;
    struct {
        uint64_t sp, pc;
    } released_at; /* from a stop in mid-run, until the next look; or zeros */
    /* While it is on its way to a stop: the turns that have come up since, which wait for that too.
     */
    bool is_awaited;
    VEC(struct deferred_turn) deferred_turns;

    struct {
        uint64_t number;               /* of the round that it was last queued in */
        unsigned refusals;             /* how often the kernel would not stop it */
        bool cannot_stop;              /* it is not to be asked again */
        struct task_counters counters; /* of a busy thread, from before any other was stopped */
        bool is_on_other_cpu;          /* than pmp at that time, so pmp has not displaced it */
    } round;
};

struct thread_entry {
    uint64_t tid;
    struct thread *thread;
};

struct thread_list {
    struct live_process *process;     /* borrowed */
    VEC(struct thread_entry) threads; /* by id */
    bool was_listed, saw_death;       /* in this round */
    bool has_dead;                    /* among its threads, from an earlier one */
    enum {
        FREEZE_UNKNOWN,
        FREEZE_NOT_SEEN,
        FREEZE_SEEN
    } freeze;                  /* in this round; see thread_reader.c */
    uint64_t lively_until;     /* the latest of its threads' */
    int64_t unlocked_at;       /* when its memory was last seen not to be locked */
    int64_t slow_until;        /* reads of it have been seen to block */
    bool kernel_stacks_hidden; /* only the wait channel can be read */

    pid_t tracer, traced_tid; /* somebody else, seen holding that thread */
    bool is_traceable; /* somebody has traced it, so a refusal means only that another was first */
    bool was_missed;   /* one of its threads was asked to stop, and did not */
    bool warned_of_tracer, was_refused;
};

struct thread_list *thread_list_create(struct live_process *process);
void thread_list_destroy(struct thread_list *list);

/*
 * Catches up with births, deaths and exec. If the process can be sampled now, `round` becomes its
 * last round. A dead thread stays in the list until the oldest open round has no turn for it.
 */
void thread_list_begin_round(struct thread_list *list, const struct capture_settings *settings,
                             uint64_t round, uint64_t oldest_round);
/* Returns false if the thread is gone, or has a turn in that round already. */
bool thread_join_round(struct thread *thread, uint64_t round,
                       const struct capture_settings *settings);
/* Adds the threads that are new. Returns how many there were. */
size_t thread_list_update(struct thread_list *list);
/* Unless it is there. */
void thread_list_add(struct thread_list *list, pid_t tid);
/* Warns if another tracer, seen earlier, still holds the same thread. */
void thread_list_check_tracer(struct thread_list *list);

/* These return NULL if there is no such thread. */
struct thread *thread_list_find(const struct thread_list *list, pid_t tid);
struct thread *thread_list_find_inner(const struct thread_list *list, pid_t inner_tid);

/* The id that the thread has in its own namespace, as in a container, and puts into its locks. */
pid_t thread_inner_id(struct thread *thread);

/* Where its thread-local variables are, or 0. It needs no stop, but glibc. */
uint64_t thread_pointer(struct thread *thread);

/* By -t, and by its present name. */
bool thread_is_wanted(const struct thread *thread, const struct capture_settings *settings);
/* What the descriptor of that call leads to, for the caller to free; or NULL. */
char *thread_read_file_behind(const struct thread *thread, const struct system_call *call);
