/* The memory map of a process. */
#pragma once

#include "util/text.h"

#include <sys/types.h>

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    bool readable, executable, deleted;
    const char *path; /* "" if it has none; lives as long as the maps */
};

/* All zeros is the empty map. */
struct maps {
    VEC(struct mapping) list; /* by address */
    struct text text;
};

/* Reads through thread `tid`, as a main thread that has exited has no map. 0 or a negative errno.
 */
int maps_read(struct maps *maps, pid_t pid, pid_t tid);
void maps_deinit(struct maps *maps);

const struct mapping *maps_find(const struct maps *maps, uint64_t address);
bool maps_same_file(const struct mapping *a, const struct mapping *b);
/* Whether it has no file that could be a module's: it is anonymous, shared memory or huge pages. */
bool maps_may_be_copy(const struct mapping *mapping);
/* The nearest mapping below (-1) or above (1) that is of a file and is no such code; or NULL. */
const struct mapping *maps_neighbour_file(const struct maps *maps, const struct mapping *mapping,
                                          int direction);
/* Whether a piece of a file is mapped apart from the file's start, as V8 maps its builtins again.
 */
bool maps_is_excerpt(const struct maps *maps, const struct mapping *mapping);
/* Whether a mapping looks like one thread's stack, as opposed to a heap with stacks in it. */
bool maps_is_stack(const struct maps *maps, const struct mapping *mapping);
