/* After anybody's stop, a timed wait goes on as restart_syscall, and its own number is lost. */
#pragma once

#include "unwind/walk.h"

/* The number, as the code or the stack spells it out; or NO_SYSTEM_CALL. The walk has frames. */
long resumed_call_number(const struct space *space, const struct stack_copy *copy,
                         const struct walk *walk);
