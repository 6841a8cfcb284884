/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct perfmap *perfmap_create(void);
void perfmap_destroy(struct perfmap *map);

/* Reads what was added to the file, if the process's user wrote it in the process's lifetime. */
void perfmap_update(struct perfmap *map, pid_t pid, int root);
/* The newest name for this address, valid until the next update; or NULL. */
const char *perfmap_find(const struct perfmap *map, uint64_t address);
