/* The memory map of a process. */
#pragma once

#include "util/text.h"

#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    bool readable, executable, deleted;
    bool is_private;  /* it is known that no other process shares it */
    const char *path; /* "" if it has none; lives as long as the maps */
};

/* All zeros is the empty map. */
struct maps {
    VEC(struct mapping) list; /* by address */
    struct text text;
};

/*
 * Reads the map through thread `tid`, as a main thread that has exited has none. Returns 0 or a
 * negative errno.
 */
int maps_read(struct maps *maps, pid_t pid, pid_t tid);
void maps_deinit(struct maps *maps);

const struct mapping *maps_find(const struct maps *maps, uint64_t address);
bool maps_same_file(const struct mapping *a, const struct mapping *b);
/*
 * Whether the mapping could hold a copy of a module's code, as when a program moves its code to
 * huge pages. That is so for anonymous memory, and for shared memory, which shows as a deleted
 * file.
 */
bool maps_may_be_copy(const struct mapping *mapping);
/* The nearest mapping of a file below (-1) or above (1), passing over such copies; or NULL. */
const struct mapping *maps_neighbour_file(const struct maps *maps, const struct mapping *mapping,
                                          int direction);
/* Whether it is a piece of a file that is mapped away from the rest, as V8's builtins are. */
bool maps_is_excerpt(const struct maps *maps, const struct mapping *mapping);
/* Whether a mapping looks like one thread's stack, as opposed to a heap with stacks in it. */
bool maps_is_stack(const struct maps *maps, const struct mapping *mapping);
