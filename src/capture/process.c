#include "capture/process.h"

int process_begin_round(struct process *process)
{
    struct contended_locks *contended = &process->contended;
    int error = space_begin_round(&process->space);
    if (contended->resets != process->space.resets)
        contended->addresses.count = 0;
    contended->resets = process->space.resets;
    contended->round += !error;
    return error;
}

void process_note_contention(struct process *process, const struct lock *lock)
{
    struct contended_locks *contended = &process->contended;
    struct lock_addresses *addresses = &contended->addresses;
    uint64_t address = lock_owner_address(lock);
    size_t slot = 0, stalest = 0;
    for (; slot < addresses->count && addresses->of[slot] != address; slot++)
        stalest = contended->waited_in[slot] < contended->waited_in[stalest] ? slot : stalest;
    bool is_full = slot == MOST_CONTENDED_LOCKS;
    if (lock->type == LOCK_JOIN ||
        (is_full && contended->waited_in[stalest] + 1 >= contended->round))
        return;
    slot = is_full ? stalest : slot;
    addresses->count = MAX(addresses->count, slot + 1);
    addresses->of[slot] = address;
    contended->waited_in[slot] = contended->round;
}

void process_find_server(struct process *process)
{
    struct space *space = &process->space;
    if (process->server_resets == space->resets + 1)
        return;
    process->server_resets = space->resets + 1;
    process->server = (struct server){0};
    char path[PATH_MAX];
    space->target->ops->program_path(space->target, path);
    const struct code *code = space_program_code(space, path);
    struct module *module = code ? code->module : NULL;
    if (!module || !module->image || !space->target->can_read_memory)
        return;
    if (!module->server)
        module->server = server_find_layout(module->image);
    process->server = (struct server){module->server, {space->target, code->bias}};
}
