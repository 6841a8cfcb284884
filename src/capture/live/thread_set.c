#include "capture/live/thread_set.h"

#include <stdlib.h>

static void add_missing_lists(struct thread_set *set)
{
    for (size_t i = 0; set->lists.count < set->processes.processes.count; i++) {
        const struct process_entry *entry = &set->processes.processes.items[i];
        if (i == set->lists.count || set->lists.items[i].pid != entry->pid)
            VEC_INSERT(set->lists, i,
                       (struct list_entry){entry->pid, thread_list_create(entry->process)});
    }
}

bool thread_set_init(struct thread_set *set, const struct capture_settings *settings,
                     struct catalog *catalog, struct error *error)
{
    bool found = process_set_init(&set->processes, settings, catalog, error);
    add_missing_lists(set);
    return found;
}

void thread_set_deinit(struct thread_set *set)
{
    VEC_FOR (entry, set->lists)
        thread_list_destroy(entry->list);
    free(set->lists.items);
    process_set_deinit(&set->processes);
}

void thread_set_update(struct thread_set *set, uint64_t oldest_round)
{
    size_t kept = 0;
    VEC_FOR (entry, set->lists) {
        if (live_process_is_over(entry->list->process, oldest_round))
            thread_list_destroy(entry->list);
        else
            set->lists.items[kept++] = *entry;
    }
    set->lists.count = kept;
    process_set_update(&set->processes, oldest_round);
    add_missing_lists(set);
}

struct thread_list *thread_set_find_list(const struct thread_set *set, pid_t pid)
{
    const struct list_entry *entry = VEC_FIND(set->lists, (uint64_t)pid);
    return entry ? entry->list : NULL;
}

struct thread *thread_set_find(const struct thread_set *set, pid_t pid, pid_t tid)
{
    const struct thread_list *list = thread_set_find_list(set, pid);
    return list ? thread_list_find(list, tid) : NULL;
}

struct lock_owner thread_set_find_owner(const struct thread_set *set, pid_t pid, pid_t id,
                                        bool shared)
{
    const struct thread_list *own = thread_set_find_list(set, pid);
    const struct thread *thread = thread_list_find_inner(own, id);
    VEC_FOR (entry, set->lists)
        if (!thread && shared && !own->process->is_nested && !entry->list->process->is_nested)
            thread = thread_list_find_inner(entry->list, id);
    if (!thread)
        return (struct lock_owner){0};
    struct lock_owner owner = {.pid = thread->list->process->process.pid, .tid = thread->task.tid};
    memcpy(owner.name, thread->name, sizeof(owner.name));
    return owner;
}
