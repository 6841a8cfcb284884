/* Whether the CPU quota of a process's cgroup, or of one above it, runs out. It knows v1 and v2. */
#pragma once

#include "util/alloc.h"

#include <sys/types.h>

struct quota {
    char *folder;
    int64_t size;                /* in thousandths of a CPU */
    uint64_t periods, throttled; /* when the watch began */
};
typedef VEC(struct quota) quota_list;

void quotas_watch(quota_list *quotas, pid_t pid);
void quotas_deinit(quota_list *quotas);
/* The size of the one that ran out most often since then, and in how many of a thousand periods. */
void quotas_find_tightest(const quota_list *quotas, int64_t *size, int64_t *throttled);
