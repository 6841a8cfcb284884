/*
 * Between two runs, the kernel can give the id of a process that has ended to another process. The
 * id together with the start time tells the two apart.
 */
#pragma once

#include "target/procfs.h"

struct process_identity {
    uint64_t id;
    uint64_t born; /* in ticks since boot, plus one; 0 if there was no such process */
};
typedef VEC(struct process_identity) identity_list;

/* Replaces the list with the identities that those ids have now. */
void identities_take(identity_list *identities, const pid_list *pids);
/* Drops the ids whose process has ended since. */
void identities_drop_ended(const identity_list *identities, pid_list *pids);
