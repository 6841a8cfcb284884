#include "capture/syscall_restart.h"

#include "target/task.h"

#include <errno.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>

/* The kernel's own codes: run the call again unless a handler runs; go on in restart_syscall. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };
enum { IORING_ENTER_EXT_ARG = 8 };

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

bool restart_is_unseen(const struct system_call *call)
{
    switch (call->number) {
    case SYS_futex:
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_wait4:
    case SYS_waitid:
    case SYS_rt_sigsuspend:
    case SYS_restart_syscall:
#ifdef SYS_poll
    case SYS_poll:
    case SYS_select:
    case SYS_pause:
#endif
        return true;
    default:
        return false;
    }
}

/* Only calls that have done nothing when they give EINTR are listed: never close, for one. */
static bool may_run_again(const struct system_call *call, bool just_began)
{
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return just_began || (int)call->args[3] < 0;
    case SYS_epoll_pwait2:
    case SYS_semtimedop:
        return just_began || !call->args[3];
    case SYS_rt_sigtimedwait:
        return just_began || !call->args[2];
    case SYS_io_getevents:
        return just_began || !call->args[4];
    case SYS_io_uring_enter:
        return just_began || !(call->args[3] & IORING_ENTER_EXT_ARG);
    case SYS_semop:
        return true;
    /* These give EINTR on a socket that has a timeout. */
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
    case SYS_splice:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
        return just_began;
    default:
        return false;
    }
}

static bool has_filter(pid_t tid)
{
    struct task_status status;
    return pid_read_status(tid, &status) == 0 && status.seccomp;
}

bool restart_changes_call(const struct system_call *call)
{
#ifdef SYS_poll
    if (call->number == SYS_poll)
        return true;
#endif
    return call->number == SYS_nanosleep || call->number == SYS_clock_nanosleep ||
           (call->number == SYS_futex && call->args[3]);
}

bool restart_cuts_short(const struct system_call *call)
{
    switch (call->number) {
    case SYS_write:
    case SYS_sendto:
        return call->args[2] > PIPE_BUF;
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendfile:
        return true;
    case SYS_recvfrom:
        return call->args[3] & MSG_WAITALL;
    case SYS_recvmsg:
        return call->args[2] & MSG_WAITALL;
    default:
        return false;
    }
}

long restart_mend(pid_t tid, const struct system_call *call, long result, bool just_began)
{
    if (result == -EINTR && may_run_again(call, just_began))
        return -ERESTARTNOHAND;

    if (result == -ERESTART_RESTARTBLOCK && restart_changes_call(call) && has_filter(tid))
        return -ERESTARTNOHAND;
    return result;
}

bool restart_was_blocked(const struct system_call *call, long result)
{
    bool came_back_short = (call->number == SYS_write || call->number == SYS_sendto) &&
                           result > 0 && (uint64_t)result < call->args[2];
    return call->number != NO_SYSTEM_CALL &&
           (result == -EINTR || (result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK) ||
            came_back_short);
}

bool restart_is_birth(const struct system_call *call, long result)
{
    return (call->number == SYS_clone || call->number == SYS_clone3) && result == 0;
}
