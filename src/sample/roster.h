/* The processes of a run: those named at the start, and those that turn up later. */
#pragma once

#include "sample/process.h"
#include "util/intern.h"

struct roster_entry {
    uint64_t pid;
    struct process *process;
};

struct roster {
    const struct sample_settings *settings;
    struct catalog *catalog;
    struct finder *finder;
    VEC(struct roster_entry) processes; /* by id */
    struct intern refused;              /* the ids that the user has been told of */
    VEC(char *) complaints;             /* at the start, until it is known how grave they are */
    pid_t principal;                    /* the first to be taken in; its program is the run's */
    uint32_t refusals_told;
    bool started, fresh;
};

/* Returns false, having said why, if there is nothing to sample. Needs roster_deinit() anyway. */
bool roster_init(struct roster *roster, const struct sample_settings *settings,
                 struct catalog *catalog);
void roster_deinit(struct roster *roster);

/* Takes in new processes, and lets go of those that are gone. */
void roster_update(struct roster *roster);
/* At the end of a run: warns of processes that were left out, and of tracers that are still there.
 */
void roster_conclude(struct roster *roster);
