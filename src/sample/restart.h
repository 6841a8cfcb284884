/* What a stop does to a system call, and how to undo it. */
#pragma once

#include "target/task.h"

/* Whether the kernel takes the call up again after a stop, with no trace that the thread can see.
 */
bool restart_is_unseen(const struct task_call *call);

/*
 * The result that a stopped thread's call should have, in place of `result`. `just_began` says
 * that the thread was running a moment ago, so that to start a timeout anew changes nothing.
 */
long restart_mend(const struct task *task, const struct task_call *call, long result,
                  bool just_began);
