/*
 * Finds the files that hold what was stripped from a module. Each result is the caller's, or NULL.
 *
 * A debug file is looked for in each --debug-dir, in the target's /usr/lib/debug, in the host's,
 * beside the module, and in .debug there. An unstripped copy in a --debug-dir must have the
 * module's own name for a live target, and may have any name for a store or a core.
 */
#pragma once

#include "elf/image.h"

struct debug_options {
    VEC(const char *) folders;
    bool debuginfod;
};

/* Whether the user has named any place to get them from. */
static inline bool debug_options_given(const struct debug_options *options)
{
    return options->folders.count || options->debuginfod;
}

struct debug_search {
    const struct debug_options *options;
    int root;         /* the target's root directory, or AT_FDCWD if it is pmp's own */
    const char *path; /* of the file that refers to the one sought, inside that root */
    /* Set by a search: the first file that was right, corrupt, and of another build. */
    char *found, *corrupt, *mismatched;
    char *denied; /* and the first path that this user may not open */
};

void debug_search_deinit(struct debug_search *search);

/* By build id or .gnu_debuglink. A file counts only if its build id, or else its CRC, matches. */
struct image *debugfile_find(struct debug_search *search, const struct image *image);
/* Where the module's own file is not at hand: any file with its build id and that section. */
struct image *debugfile_find_by_id(struct debug_search *search, const struct build_id *id,
                                   const char *section);
/* The file of shared DWARF that dwz made. */
struct image *debugfile_find_shared(struct debug_search *search, const char *name,
                                    const struct build_id *id);
/* The symbol table that is packed into .gnu_debugdata. */
struct image *debugfile_unpack(const struct image *image);
