/* Which control groups a process is in, in version 1 or 2. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A cgroup's path as the kernel lists it, with no slash at its end. `name` may lack the first
 * slash, or be the folder where it is mounted. The caller frees the result. */
char *cgroup_path(const char *name);
/* Whether the process is in that cgroup or below it, in any hierarchy. */
bool cgroup_has(const char *path, pid_t pid);
