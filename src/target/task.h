/*
 * What /proc says about one thread. Reading it never wakes the thread. Failures are negative
 * errnos: -ESRCH if the thread is gone, -ENOENT if it lives and the kernel lacks the file.
 */
#pragma once

#include "arch/syscalls.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define TASK_NAME_SIZE 64

/* From `stat`. */
struct task_stat {
    char name[TASK_NAME_SIZE];
    char state;
    bool kernel_thread, io_worker, exiting;
    pid_t parent;
    uint64_t threads;
    uint64_t user_ticks, kernel_ticks;
    uint64_t start_ticks; /* since boot */
    int cpu;              /* the one that it runs on, waits for or last had; -1 if not given */
};

/* From `status`. */
struct task_status {
    char state;
    bool seccomp;
    pid_t process, tracer;
    pid_t inner_pid, inner_tid; /* the process's and the thread's id in their own namespace */
    bool is_nested;             /* that namespace is not pmp's */
    uid_t uid[3];               /* real, effective, saved */
    gid_t gid[3];
    uint64_t permitted, effective; /* capabilities */
    uint64_t due_signals;          /* pending and not blocked: a bit for each, from signal 1 on */
    uint64_t caught_signals;
    uint64_t switches;
};

/* If two readings of these are equal and the thread was asleep, it did not run between them. */
struct task_counters {
    uint64_t run_time, wait_time, switches;
    bool valid;
};

struct task {
    int directory; /* /proc/PID/task, borrowed */
    pid_t tid;
    int call_fd, counters_fd, name_fd; /* kept open while the descriptor limit allows */
    int keep_below; /* the first descriptor that may not be kept; 0 until that is needed */
    bool counters_from_status;
};

/*
 * Raises the limit on open files, and makes room for the files of about that many threads. Call it
 * before pmp starts a thread of its own.
 */
void task_reserve_descriptors(size_t threads);

/* Whether enough descriptors are left for brief uses, if this one is kept open. */
bool task_has_room_beside(int fd);

void task_init(struct task *task, int directory, pid_t tid);
/* Closes the kept files. Later reads open them again. */
void task_close(struct task *task);

int task_read_stat(const struct task *task, struct task_stat *stat);
/* Whether it still has that name; false on any failure. This is far cheaper than reading `stat`. */
bool task_is_named(struct task *task, const char *name);
int task_read_status(const struct task *task, struct task_status *status);
int task_read_call(struct task *task, struct system_call *call);
int task_read_counters(struct task *task, struct task_counters *counters);
/* Any other small file of the thread's. */
int task_read_text(const struct task *task, const char *name, char *text, size_t size);
/* What one of its descriptors leads to. */
int task_read_descriptor(const struct task *task, int fd, char link[static PATH_MAX]);

bool task_counters_equal(const struct task_counters *a, const struct task_counters *b);

/* The same files of /proc/PID. */
int pid_read_stat(pid_t pid, struct task_stat *stat);
int pid_read_status(pid_t pid, struct task_status *status);
