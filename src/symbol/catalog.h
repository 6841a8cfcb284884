/*
 * All the modules of a run. It opens the file behind a mapping, and never another in its place.
 *
 * A file is used only if it has the mapping's inode, or the target's memory holds its build id.
 * Failing that, the image is pieced together from the target's memory. Anonymous code belongs to a
 * module if it lies in that module's code segment and has its bytes.
 */
#pragma once

#include "symbol/module.h"

struct catalog {
    const struct debug_options *options; /* borrowed */
    VEC(struct module *) modules;
};

void catalog_deinit(struct catalog *catalog);

struct catalog_match {
    /* NULL for code that comes from no file. A file that cannot be had gives a module with no
     * image, whose addresses are file offsets unless a core has its headers. */
    struct module *module;
    uint64_t bias;    /* what to add to the module's addresses */
    bool is_unmapped; /* the mapping is no longer there, so nothing is known */
};

struct catalog_match catalog_find(struct catalog *catalog, const struct target *target,
                                  const struct maps *maps, const struct mapping *mapping);

/*
 * Servers replace parts of their code with copies on huge pages, which the map does not name. Among
 * the files that are mapped nearby, this finds the one that `copy` lies in and has the bytes of.
 */
struct catalog_match catalog_find_original(struct catalog *catalog, const struct target *target,
                                           const struct maps *maps, const struct mapping *copy);

/* The module with that path and identity, or NULL. */
struct module *catalog_named(const struct catalog *catalog, const char *path, const char *identity);
/*
 * For frames from a store: the same, or else a new module of any file with that build id. It serves
 * only for names, and has no image if no file is found. NULL if that is no build id.
 */
struct module *catalog_recall(struct catalog *catalog, const char *path, const char *build_id);
