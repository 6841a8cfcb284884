/* What follows from call_table.h: when a stop is harmless, and how to undo what it did. */
#pragma once

#include "arch/syscalls.h"

#include <sys/types.h>

/* Whether the kernel takes the call up again after a stop, with no trace that the thread can see.
 */
bool restart_is_unseen(const struct system_call *call);

/*
 * The result that a stopped thread's call should have, in place of `result`. `just_began` says
 * that the thread was running a moment ago, so that to start a timeout anew changes nothing.
 */
long restart_mend(pid_t tid, const struct system_call *call, long result, bool just_began);

/*
 * A connect that is run again finds its own handshake under way, and if it then times out, says
 * EALREADY in place of EINPROGRESS. So its thread is not detached, but followed to the call's end:
 * it stops by itself as it enters the call and as it leaves. Nobody may ask it to stop meanwhile,
 * nor should it be detached as it enters, as either would break the call again.
 *
 * On AArch64, so is a call whose restart_syscall has to be averted, which is done as it enters.
 */
enum following { FOLLOW_NONE, FOLLOW_TO_ENTRY, FOLLOW_TO_EXIT, FOLLOW_TO_RESTART };

/* At a stop that pmp asked for, where restart_mend() has changed the result. */
enum following restart_begin_following(const struct system_call *call);
/* At a followed thread's entry or exit: moves on a step, and may change the result. */
enum following restart_follow(enum following following, long *result);

/* Whether the call would go on as restart_syscall, for which a seccomp filter may kill the process.
 */
bool restart_changes_call(const struct system_call *call);
/* Whether a stop can end the call early, as between two pieces of data, with no way to mend it. */
bool restart_cuts_short(const struct system_call *call);
/* Whether the call is one transfer, in which a thread wakes for each piece and sleeps again. */
bool restart_is_transfer(const struct system_call *call);

/* Of a thread that was stopped in that call, with that result so far: whether it had been asleep.
 */
bool restart_was_blocked(const struct system_call *call, long result);
/* Whether the stop may have made it fail for good, or do less than it would have. */
bool restart_was_cut(const struct system_call *call, long result);
/* Whether it has yet to return from the clone that made it. */
bool restart_is_birth(const struct system_call *call, long result);
