/* All the modules of a run. It opens the file behind a mapping, and no other in its place. */
#pragma once

#include "symbol/module.h"

struct catalog *catalog_create(const struct debug_options *options);
void catalog_destroy(struct catalog *catalog);

/*
 * The module that is mapped at `mapping`, with its load bias; NULL for code that comes from no
 * file. A file that cannot be read gives a module with no image, whose addresses are file offsets.
 * NULL with *stale set means that the mapping is no longer there.
 */
struct module *catalog_module(struct catalog *catalog, const struct memory *memory,
                              const struct maps *maps, const struct mapping *mapping,
                              uint64_t *bias, bool *stale);

/* The root directory of thread `tid`, owned by the catalog; AT_FDCWD if it is pmp's own. */
int catalog_root(struct catalog *catalog, pid_t tid);
