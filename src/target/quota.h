/* Tells whether a CPU quota throttles a process: that of its cgroup or one above, in v1 or v2. */
#pragma once

#include "util/alloc.h"

#include <sys/types.h>

struct quota {
    char *folder;
    int64_t size;                /* in thousandths of a CPU */
    uint64_t periods, throttled; /* the counters of cpu.stat when quotas_watch() was called */
};
typedef VEC(struct quota) quota_list;

/* Adds each quota that applies to the process, and notes its counters. */
void quotas_watch(quota_list *quotas, pid_t pid);
void quotas_deinit(quota_list *quotas);
/*
 * Finds the quota that has run out most often since then. Gives its size, and in how many of a
 * thousand periods it ran out. Both are left alone unless that is more than *throttled.
 */
void quotas_find_tightest(const quota_list *quotas, int64_t *size, int64_t *throttled);
