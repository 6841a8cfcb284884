#include "capture/ptrace/turn.h"

#include "util/clock.h"

#include <sched.h>
#include <stdlib.h>

/* How exactly pmp knows when it got its own CPU. */
#define WAKING_TIME (80 * MICROSECOND)

_Static_assert((int)MOST_CONTENDED_LOCKS <= (int)MEMORY_MOST_SCATTERED, "all are read in one call");

static ssize_t read_through_thread(void *arg, uint64_t address, void *buffer, size_t size)
{
    const struct thread *thread = arg;
    struct memory memory = thread->list->process->live.memory;
    memory.tid = thread->task.tid;
    return memory_read(&memory, address, buffer, size);
}

struct stack_copier turn_copier(const struct turn *turn, unsigned char *buffer)
{
    return (struct stack_copier){&turn->thread->list->process->process.space, read_through_thread,
                                 turn->thread, buffer};
}

void turn_read_beside_stack(struct turn *turn)
{
    const struct live_process *process = turn->thread->list->process;
    struct lock_addresses *held = &turn->capture->stack->held;
    *held = process->process.contended.addresses;
    if (held->count)
        held->count =
            memory_read_scattered(&process->live.memory, held->of, held->count, turn->owners);
    if (turn->capture->stack->session)
        server_read_session(&process->process.server, &process->live.target, turn->thread->pointer,
                            capture_session_request(turn->settings), turn->capture->stack->session);
}

void turn_copy_stack(struct turn *turn, const struct stack_copier *copier)
{
    stack_copier_fill(copier, turn->capture->stack);
    turn_read_beside_stack(turn);
}

void turn_prepare_queueing(struct thread *thread)
{
    struct task_stat stat;
    task_read_counters(&thread->task, &thread->round.counters);
    thread->round.is_on_other_cpu =
        task_read_stat(&thread->task, &stat) == 0 && stat.cpu != sched_getcpu();
}

/*
 * A thread that has a CPU reaches its stop without being given another. One that is given another
 * has waited, and the kernel says since when. If that was before the tick, it counts as queued. If
 * it was at the tick, and on pmp's own CPU, then pmp displaced it, and it counts as on a CPU. In
 * any other case it is not known which it was.
 */
void turn_tell_queueing(struct turn *turn, int64_t arrived)
{
    struct capture *capture = turn->capture;
    const struct thread *thread = turn->thread;
    bool is_from_tick = thread->round.number == turn->round && thread->round.counters.run_time;
    struct task_counters now, before = is_from_tick ? thread->round.counters : capture->counters;
    if (!turn->settings->queueing || capture->state != STATE_RUNNING || turn->request.attempt ||
        !before.run_time || task_read_counters(&turn->thread->task, &now))
        return;
    int64_t since = arrived - (int64_t)(now.wait_time - before.wait_time) - turn->woke;
    bool was_displaced = llabs(since) < WAKING_TIME && !thread->round.is_on_other_cpu;
    if (now.switches == before.switches || was_displaced)
        capture->activity = ACTIVITY_CPU;
    else
        capture->activity = since < 0 ? ACTIVITY_QUEUED : ACTIVITY_RUNNING;
}

void turn_keep_stack(struct turn *turn)
{
    struct lock_addresses *held = &turn->capture->stack->held;
    size_t kept = 0;
    for (size_t i = 0; i < held->count; i++)
        if (turn->owners[i] && turn->owners[i] == thread_inner_id(turn->thread))
            held->of[kept++] = held->of[i];
    held->count = kept;
    stack_copier_keep(turn->capture->stack);
}
