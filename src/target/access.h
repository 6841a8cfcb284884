/* Why the kernel will not let pmp look at a process, and what the user can do about it. */
#pragma once

#include <sys/types.h>

enum access_step {
    ACCESS_FIND,    /* /proc/PID itself */
    ACCESS_INSPECT, /* its map and auxiliary vector */
    ACCESS_CALLS,   /* its threads' `syscall` files */
    ACCESS_MEMORY,
    ACCESS_TRACE,
};

/* One line with the cause and the remedy, given the step's negative errno. The caller frees it. */
char *access_explain(pid_t pid, enum access_step step, int error);
