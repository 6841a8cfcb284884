/* After any tracer's stop, a timed wait goes on as restart_syscall, and its number is lost. A perf
 * event never has it. */
#pragma once

#include "unwind/walk.h"

enum { UNKNOWN_CALL = -2 };

/* Finds that number in the code or on the stack; or gives UNKNOWN_CALL or NO_SYSTEM_CALL. The walk
 * must have frames. */
long resumed_call_number(const struct space *space, const struct stack_copy *copy,
                         const struct walk *walk);
