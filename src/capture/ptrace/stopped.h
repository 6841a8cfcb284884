/* The registers of a thread that pmp has stopped, and the mending of its call. One file for each
 * CPU. */
#pragma once

#include "arch/cpu.h"

#include <sys/types.h>

struct stopped {
    pid_t tid;
    bool is_at_call; /* the stop is at a call's entry or exit */
    int signal;      /* that it is about to get, or 0 */

    struct user_regs_struct registers;
    struct system_call call;
    long result;
};

/* Fills in the last three. It fails if the thread has been killed, or is now a 32-bit program's. */
bool stopped_read(struct stopped *stopped);

enum mending {
    MENDED,
    NOT_MENDED,
    MENDED_AT_ENTRY, /* it takes stopped_call_anew(), when the thread next enters a call */
};

/* Gives the call a result that syscall_restart.h has chosen. */
enum mending stopped_mend(const struct stopped *stopped, long result);
/* If the thread is entering restart_syscall, has it make the call `number` in its place. */
void stopped_call_anew(const struct stopped *stopped, long number);

/* Has it go on from that address. */
void stopped_resume_at(const struct stopped *stopped, uint64_t pc);
