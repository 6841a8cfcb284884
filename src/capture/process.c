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

/* Keeps the lock among those whose holders are read with each stack. If they are too many, it takes
 * the place of the one that has gone longest without a waiter, unless that had one in the last
 * round. */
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
    struct server *server = &process->server;
    if (process->server_resets == space->resets + 1) {
        if (server->location.is_provisional)
            server->location = server->type->locate_session(server);
        return;
    }
    process->server_resets = space->resets + 1;
    process->server = (struct server){0};
    char path[PATH_MAX];
    space->target->ops->program_path(space->target, path);
    const struct code *code = space_program_code(space, path);
    struct module *module = code ? code->module : NULL;
    if (module && module->image && space->target->can_read_memory)
        process->server = server_recognize(module, space->target, code->bias);
}

/* An interpreter can be in a library, whose name then begins as the program's does. */
bool process_names_threads(struct process *process)
{
    char path[PATH_MAX];
    process->space.target->ops->program_path(process->space.target, path);
    VEC_FOR (code, process->space.code) {
        const char *name = basename(code->mapping->path);
        const struct code *found = strcmp(code->mapping->path, path) == 0 ||
                                           (*path && starts_with(name, "lib") &&
                                            starts_with(name + strlen("lib"), basename(path)))
                                       ? space_code(&process->space, code->start)
                                       : NULL;
        if (found && found->module && found->module->runtime->names_threads)
            return true;
    }
    return false;
}
