/* A running process as a target. Nothing here stops or wakes it. */
#pragma once

#include "target/memory.h"
#include "target/roots.h"
#include "target/target.h"
#include "target/task.h"

struct live_target {
    struct target target;
    int directory; /* /proc/PID/task; being open, it never leads to a later owner of the id */
    struct memory memory;
    root_list *roots;
};

/* Returns 0 or a negative errno. The roots must outlive it. Needs live_target_deinit() anyway. */
int live_target_init(struct live_target *live, pid_t pid, root_list *roots);
void live_target_deinit(struct live_target *live);

/* A thread that is not exiting, or 0. A main thread that has exited has no memory, map or files. */
pid_t live_target_find_thread(const struct live_target *live);
