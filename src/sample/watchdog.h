/*
 * Notices that the sampling thread is stuck, and gets rid of it. Reading a process's memory blocks
 * for as long as its map is locked, or a page is withheld.
 *
 * Only the end of the whole program frees a thread that is stuck in the kernel, and with it, any
 * thread of the target that it holds. So a child goes on with pmp's work, while the process itself
 * starts pmp anew, just to wait for that child and for its command, and to pass on their status.
 */
#pragma once

#include "target/task.h"
#include "util/clock.h"

#include <pthread.h>
#include <signal.h>

/* How often to ask. */
#define WATCHDOG_TICK (100 * MILLISECOND)

/* The sampling thread must not block this. */
#define FENCE_SIGNAL SIGRTMIN

/* It needs nothing set but `next_check`. */
struct watchdog {
    int64_t next_check;
    struct task_counters counters; /* of the sampling thread, at the last check */
    int ticks;                     /* for how many it has been blocked */
};

/* `tid` is 0 while it is rightly idle. The wait is shorter if it is urgent. */
bool watchdog_finds_stuck(struct watchdog *watchdog, pid_t tid, bool is_urgent);

/* Should the stuck thread ever come back from the kernel, it will do nothing more. */
void watchdog_fence(pthread_t thread);
/* Returns in the child; or if that cannot be had, in the process as it was. `command` may be 0. */
void watchdog_leave_stuck_thread(pid_t command);
/* Call first in main(). It does not return in a pmp that was started just to wait. */
void watchdog_await_child(void);
