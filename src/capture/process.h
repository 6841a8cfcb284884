/* A process that is being sampled, as every capturer presents it. */
#pragma once

#include "capture/capture.h"
#include "glibc/locks.h"

/* The locks whose holders are read together with each stack: those that last had waiters. */
struct contended_locks {
    struct lock_addresses addresses;
    uint64_t waited_in[MOST_CONTENDED_LOCKS]; /* the last round in which each had a waiter */
    uint64_t round;                           /* how many the process has begun */
    unsigned resets;                          /* of the space that the addresses belong to */
};

struct process {
    pid_t pid;
    char name[TASK_NAME_SIZE];
    size_t thread_count;
    struct space space;
    struct contended_locks contended;
    struct server server;   /* all zeros unless process_find_server() has found it to be one */
    unsigned server_resets; /* of the space when that last looked, plus one */
};

/* Fails as space_begin_round() does. */
int process_begin_round(struct process *process);
/* Fills in `server`, and may open files for that. Call it after process_begin_round(). Only the
 * first call, and the first after an exec, cost anything. */
void process_find_server(struct process *process);
/* Whether its program has a runtime that gives threads names of its own. */
bool process_names_threads(struct process *process);
void process_note_contention(struct process *process, const struct lock *lock);
