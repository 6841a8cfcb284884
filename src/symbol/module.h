/*
 * A module is one mapped file, shared by every process that maps it. Its symbols, debug file and
 * DWARF are read when first asked for. Whatever a module returns lives as long as the module.
 */
#pragma once

#include "elf/symtab.h"
#include "symbol/debugfile.h"

#include <elfutils/libdw.h>

/* Where a module was first seen. */
struct module_origin {
    const struct debug_options *options;
    int root;  /* the process's root directory, borrowed; or AT_FDCWD if it is pmp's own */
    uid_t uid; /* the process's user */
    gid_t gid;
};

struct module {
    char *path; /* inside origin.root */
    uint64_t device, inode;
    struct module_origin origin;
    struct image *image; /* NULL if the file is no ELF that can be read */
    bool is_go;
    bool is_program; /* as opposed to a library */

    /* Bytes that tell it from whatever else may come to be mapped at its address. */
    unsigned char *fingerprint;
    size_t fingerprint_size;
    uint64_t fingerprint_address;

    struct debug_search search;
    struct image *debug, *unpacked, *shared;
    struct symtab symtab;
    Dwarf *dwarf, *shared_dwarf;
    const struct image *dwarf_owner; /* the image that `dwarf` reads */
    bool searched, has_symtab, has_debug_symtab, tried_dwarf, warned, may_download;
};

/* Takes over `image`, which may be NULL. */
struct module *module_create(const char *path, const struct mapping *mapping, struct image *image,
                             const struct module_origin *origin);
void module_destroy(struct module *module);

/* False only if the process is known to have something else at that bias. */
bool module_is_mapped(const struct module *module, const struct memory *memory, uint64_t bias);
/* False if somebody has written over the file since it was opened. */
bool module_is_intact(const struct module *module);

/* See symtab_find(). */
const struct symbol *module_symbol(struct module *module, uint64_t address, uint64_t function);
/* These return NULL where there is none. */
const struct image *module_debug_image(struct module *module);
Dwarf *module_dwarf(struct module *module);
Dwarf_CFI *module_debug_frame(struct module *module);

/* With --debuginfod, fetches its debug file if there is none. Earlier symbols are then void. */
void module_download(struct module *module);

/* Says what is wrong with a module, unless something has been said of it already. */
void module_warn(struct module *module, const char *format, ...) PRINTF_LIKE(2, 3);
