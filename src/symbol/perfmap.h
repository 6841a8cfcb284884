/* The names that a JIT compiler gives its code in /tmp/perf-PID.map. */
#pragma once

#include <stdint.h>

struct perfmap *perfmap_create(void);
void perfmap_destroy(struct perfmap *map);

/* Reads what was added to the file since the last time. `fd` may be negative. */
void perfmap_update(struct perfmap *map, int fd);
/* The newest name for this address, valid until the next update; or NULL. */
const char *perfmap_find(const struct perfmap *map, uint64_t address);
