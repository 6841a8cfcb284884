/* The live processes of a run: those named at the start, and those that turn up later. */
#pragma once

#include "capture/process.h"
#include "capture/settings.h"
#include "target/access.h"
#include "target/live.h"
#include "util/error.h"

struct live_process {
    struct process process;
    struct live_target live;
    uint64_t last_round; /* that has captures of it */
    bool is_gone;        /* it has ended, or has been given up */
    bool is_nested;      /* it is in a pid namespace of its own */
    bool calls_hidden; /* its `syscall` files cannot be read, which only --stop each gets by with */
};

struct process_entry {
    uint64_t pid;
    struct live_process *process;
};

struct process_set {
    const struct capture_settings *settings;
    struct catalog *catalog;
    root_list roots;
    struct finder *finder;               /* NULL if no process can turn up later */
    VEC(struct process_entry) processes; /* by id */
    pid_t first;                         /* the first to be taken in */
    struct intern refused;               /* the ids that cannot be sampled */
    uint32_t refusals_told;              /* how many of those the user knows of */
    struct error complaints;             /* until it is known whether they are only warnings */
    bool is_fresh;                       /* nothing can have changed since the start */
};

/* Fails if there is nothing to sample. It needs process_set_deinit() anyway. */
bool process_set_init(struct process_set *set, const struct capture_settings *settings,
                      struct catalog *catalog, struct error *error);
void process_set_deinit(struct process_set *set);

/* NULL if there is none with that id. */
struct live_process *process_set_find(const struct process_set *set, pid_t pid);

/* Whether it is gone, and has no part in that round or a later one. */
static inline bool live_process_is_over(const struct live_process *process, uint64_t round)
{
    return process->is_gone && process->last_round < round;
}

/* Takes in new processes, and destroys those that are over by that round. */
void process_set_update(struct process_set *set, uint64_t round);
/* At the end of a run: warns of the processes that were left out. */
void process_set_conclude(struct process_set *set);

/* Gives up on a process after that negative errno, with a warning unless it has ended. */
void live_process_abandon(struct live_process *process, enum access_step step, int error);
