#include "capture/live/priority.h"

#include "util/alloc.h"
#include "util/clock.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For so long after its tick, a round keeps the priority that it began with. */
#define FRESH_ROUND (500 * MICROSECOND)
/* How much unused CPU time pmp can save up for a burst of work. */
#define MOST_CREDIT (50 * MILLISECOND)
/* A longer wait in one round shows that no CPU was idle. */
#define LONG_WAIT (300 * MICROSECOND)
enum { OVERLOADED_ROUNDS = 256 };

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

static void sharpen_timers(void)
{
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
}

void priority_init(struct priority *priority)
{
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    bool ordinary = policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE;
    /* A real-time thread that overruns this limit is killed. */
    struct rlimit limit;
    bool has_room = getrlimit(RLIMIT_RTTIME, &limit) == 0 && limit.rlim_cur >= SECOND / MICROSECOND;
    cpu_set_t allowed;
    *priority =
        (struct priority){.policy = policy,
                          .may_raise = ordinary && has_room,
                          .has_one_cpu = sched_getaffinity(0, sizeof(allowed), &allowed) == 0 &&
                                         CPU_COUNT(&allowed) == 1,
                          .credit = MOST_CREDIT,
                          .wall = clock_now(),
                          .cpu = clock_read(CLOCK_THREAD_CPUTIME_ID)};
    sharpen_timers();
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
    if (!raise) /* the kernel has just put the slack back to its default */
        sharpen_timers();
}

void priority_note_round(struct priority *priority, uint64_t queued)
{
    int64_t wall = clock_now(), cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t credit = priority->credit + (wall - priority->wall) / 2 - (cpu - priority->cpu);
    priority->credit = MAX(MIN(credit, MOST_CREDIT), -MOST_CREDIT);
    if (queued > priority->queued + LONG_WAIT)
        priority->overloaded_rounds = OVERLOADED_ROUNDS;
    else if (priority->overloaded_rounds)
        priority->overloaded_rounds--;
    priority->wall = wall;
    priority->cpu = cpu;
    priority->queued = queued;
}

bool priority_is_frugal(const struct priority *priority)
{
    return priority->credit > 0;
}

bool priority_suits_tick(const struct priority *priority)
{
    return priority_is_frugal(priority) && (priority->has_one_cpu || priority->overloaded_rounds);
}

bool priority_tick_is_fresh(int64_t began)
{
    return clock_now() - began < FRESH_ROUND;
}

void priority_relax(struct priority *priority, int64_t began)
{
    if (priority->raised && !(priority_suits_tick(priority) && priority_tick_is_fresh(began)))
        priority_raise(priority, false);
}
