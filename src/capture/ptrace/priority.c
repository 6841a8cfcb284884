#include "capture/ptrace/priority.h"

#include "util/clock.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The kernel's struct sched_attr, which glibc declares only since 2.41. */
struct scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t runtime, deadline, period;
};

static void shorten_slice(int policy)
{
    struct scheduling wanted = {.size = sizeof(wanted),
                                .policy = (uint32_t)policy,
                                .nice = getpriority(PRIO_PROCESS, 0),
                                .runtime = 100 * MICROSECOND};
    syscall(SYS_sched_setattr, 0, &wanted, 0);
}

void priority_init(struct priority *priority)
{
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    bool ordinary = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
    /* A real-time thread that overruns this limit is killed. */
    struct rlimit limit;
    bool has_room = getrlimit(RLIMIT_RTTIME, &limit) == 0 && limit.rlim_cur >= SECOND / MICROSECOND;
    *priority = (struct priority){.policy = policy, .may_raise = ordinary && has_room};
    if (ordinary)
        shorten_slice(policy);
}

void priority_raise(struct priority *priority, bool raise)
{
    if (!priority->may_raise || priority->raised == raise)
        return;
    struct sched_param level = {.sched_priority = raise};
    priority->may_raise = sched_setscheduler(0, raise ? SCHED_FIFO : priority->policy, &level) == 0;
    priority->raised = raise && priority->may_raise;
}
