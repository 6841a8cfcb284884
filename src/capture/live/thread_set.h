/* The threads of all live processes of a run. Every capture takes its threads from here. */
#pragma once

#include "capture/capturer.h"
#include "capture/live/thread_list.h"

struct list_entry {
    uint64_t pid;
    struct thread_list *list;
};

struct thread_set {
    struct process_set processes;
    VEC(struct list_entry) lists; /* one for each process, by id */
};

/* Fails if there is nothing to sample. It needs thread_set_deinit() anyway. */
bool thread_set_init(struct thread_set *set, const struct capture_settings *settings,
                     struct catalog *catalog, struct error *error);
void thread_set_deinit(struct thread_set *set);

/* Takes in new processes, and destroys those that have no part in `oldest_round` or a later one. */
void thread_set_update(struct thread_set *set, uint64_t oldest_round);

/* These return NULL if there is no such process or thread. */
struct thread_list *thread_set_find_list(const struct thread_set *set, pid_t pid);
struct thread *thread_set_find(const struct thread_set *set, pid_t pid, pid_t tid);
/* See `find_owner` in struct capturer_ops. */
struct lock_owner thread_set_find_owner(const struct thread_set *set, pid_t pid, pid_t id,
                                        bool shared);
