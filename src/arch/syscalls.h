/* System calls: their names, and one that a thread is in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* RHEL 8's headers are older than these two. */
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
static inline pid_t own_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

#define NO_SYSTEM_CALL (-1)
/* For a first argument that the call's result has replaced. */
#define UNKNOWN_ARGUMENT (UINT64_C(1) << 63 | UINT32_MAX)

/* The kernel's own codes: run the call again unless a handler runs; go on in restart_syscall. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

/* Where a thread stands in the kernel. Of a running thread, nothing else is known. */
struct system_call {
    bool running;
    long number; /* or NO_SYSTEM_CALL, as in a page fault */
    uint64_t args[6], sp, pc;
};

bool system_calls_equal(const struct system_call *a, const struct system_call *b);
/* A static string: "unknown" for a number that is newer than pmp and the build's headers. */
const char *syscall_name(long number);
