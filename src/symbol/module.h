/*
 * A module is one mapped file, shared by every process that maps it. Its symbols, debug file and
 * DWARF are read when first asked for. Whatever a module returns lives as long as the module.
 */
#pragma once

#include "runtimes/runtime.h"
#include "symbol/debugfile.h"

#include <elfutils/libdw.h>

struct module {
    char *path; /* inside origin.root */
    /* Its build id in hex. One without has a # and a number that tells it from the run's others. */
    char *identity;
    uint64_t device, inode;        /* as the target's map has them */
    struct file_origin origin;     /* of the first target that it was seen in */
    struct image *image;           /* NULL if the file is no ELF that can be read */
    char *problem;                 /* why a core's file was not found, with the remedy; or NULL */
    struct build_id build_id;      /* the image's, or the one that a core shows of a missing file */
    const struct runtime *runtime; /* never NULL */
    bool is_go;
    bool is_program;              /* as opposed to a library */
    struct server_layout *server; /* NULL until somebody asks whether it is a database server */

    /* Bytes that tell it from whatever else may come to be mapped at its address. */
    unsigned char *fingerprint;
    size_t fingerprint_size;
    uint64_t fingerprint_address;

    struct debug_search search; /* for its debug file */
    struct image *debug;        /* that file */
    struct image *unpacked;     /* what was in .gnu_debugdata */
    struct image *shared;       /* the dwz file */
    struct symtab symtab;
    Dwarf *dwarf, *shared_dwarf;
    const struct image *dwarf_owner; /* the image that `dwarf` reads */
    /* These say what has been tried already, with or without success. */
    bool searched, has_symtab, has_debug_symtab, tried_dwarf;
    bool may_download; /* sampling is over, so the network may be waited for */
    bool warned;
};

/* Takes over `image`, which may be NULL. */
struct module *module_create(const char *path, struct image *image,
                             const struct debug_options *options, const struct file_origin *origin);
/* `number` must be unique within the run. */
void module_set_identity(struct module *module, size_t number);
void module_destroy(struct module *module);

/* False only if the process is known to have something else at that bias. */
bool module_is_mapped(const struct module *module, const struct target *target, uint64_t bias);
/* False if somebody has written over the file since it was opened. */
bool module_is_intact(const struct module *module);

/* See symtab_find(). */
const struct symbol *module_symbol(struct module *module, uint64_t address, uint64_t function);
/* All that it has, with those of its debug file. The module must have an image. */
const struct symtab *module_symbols(struct module *module);
/* The name that a function's code gives away, or NULL. The module must have an image. */
const char *module_recognize(const struct module *module, uint64_t function);
/* Whether it has more than its exports to name functions by. */
bool module_has_all_symbols(struct module *module);
/* These return NULL where there is none. */
const struct image *module_debug_image(struct module *module);
Dwarf *module_dwarf(struct module *module);
Dwarf_CFI *module_debug_frame(struct module *module);

/* With --debuginfod, fetches its debug file if there is none. Earlier symbols are then void. */
void module_download(struct module *module);

/* Says what is wrong with a module, unless something has been said of it already. */
void module_warn(struct module *module, const char *format, ...) PRINTF_LIKE(2, 3);
