/*
 * Something to remember for each thread, by its id. Nobody has to report a thread's death: a value
 * that has not been asked for in many rounds is forgotten. Values never move.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* It needs nothing set but `value_size`. */
struct thread_map {
    size_t value_size;
    struct thread_map_entry *entries;
    struct thread_map_entry *last; /* that was asked for */
    uint64_t round;
};

/* The thread's value, which is all zeros if *added comes back true. */
void *thread_map_get(struct thread_map *map, pid_t tid, bool *added);
/* NULL if there is none. */
void *thread_map_find(const struct thread_map *map, pid_t tid);
void thread_map_visit(const struct thread_map *map, void (*visit)(void *arg, void *value),
                      void *arg);
/* Keeps the thread's value, which must be there, until it is next asked for. */
void thread_map_keep(const struct thread_map *map, pid_t tid);
void thread_map_end_round(struct thread_map *map);
void thread_map_deinit(struct thread_map *map);
