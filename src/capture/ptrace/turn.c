#include "capture/ptrace/turn.h"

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

void turn_copy_stack(struct turn *turn, const struct stack_copier *copier)
{
    const struct live_process *process = turn->thread->list->process;
    struct lock_addresses *held = &turn->capture->stack->held;
    stack_copier_fill(copier, turn->capture->stack);
    *held = process->process.contended.addresses;
    if (held->count)
        held->count =
            memory_read_scattered(&process->live.memory, held->of, held->count, turn->owners);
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
