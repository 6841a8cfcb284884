/* A process that is being sampled, with its threads. */
#pragma once

#include "runtime/glibc_locks.h"
#include "sample/settings.h"
#include "sample/thread.h"
#include "symbol/space.h"
#include "target/access.h"

struct thread_entry {
    uint64_t tid;
    struct thread *thread;
};

/* The places where contended locks record their holders. */
struct watch {
    uint64_t addresses[MOST_WATCHED], seen_in[MOST_WATCHED];
    size_t count;
    uint64_t round;
};

struct process {
    pid_t pid;
    char name[TASK_NAME_SIZE];
    int directory; /* /proc/PID/task; being open, it never leads to a later owner of the id */
    struct space space;
    VEC(struct thread_entry) threads; /* by id */

    struct watch watch;
    int64_t slow_until; /* reads of it have been seen to block */

    bool gone, counted;
    bool is_nested; /* in a pid namespace of its own */
    bool kernel_stacks_hidden;
    bool calls_hidden; /* its `syscall` files cannot be read, which only --stop each gets by with */
    bool needs_reset, needs_refresh;
    bool refreshed, exec_checked, listed, saw_death; /* in this round */

    pid_t tracer, traced_tid; /* somebody else, seen holding that thread */
    bool warned_of_tracer, stop_refused;
    bool is_traceable; /* somebody has traced it, so a refusal means only that another was first */
};

struct refusal {
    enum access_step step;
    int error;
};

/* Returns NULL, and says why in *refusal, if the process cannot be sampled. */
struct process *process_create(pid_t pid, struct catalog *catalog, enum stop_policy stop,
                               struct refusal *refusal);
void process_destroy(struct process *process);

/* Catches up with births, deaths and exec. Returns false if there is nothing to sample now. */
bool process_begin_round(struct process *process);
/* Adds the threads that are new. Returns how many there were. */
size_t process_list_threads(struct process *process);
/* Starts over with the address space. Returns false if that must wait, or if the process is gone.
 */
bool process_reset(struct process *process);
/* Gives up on the process, with a warning unless it has ended. */
void process_abandon(struct process *process, enum access_step step, int error);

/* Warns if another tracer, seen earlier, still holds the same thread. */
void process_check_tracer(struct process *process);
