/*
 * A target is a process as far as stacks need it: its memory, its map, and the files that it has
 * mapped. It is a live process (live.h) or a core file (core.h), and its users work the same on
 * both.
 */
#pragma once

#include "target/maps.h"

#include <limits.h>

/* Where the files of a target are. */
struct file_origin {
    int root;  /* its root directory, borrowed; or AT_FDCWD if that is pmp's own */
    uid_t uid; /* its user, with whose rights a library may open a path that the target chose */
    gid_t gid;
};

/* A file that may be the one behind a mapping. */
struct file_offer {
    int fd;         /* negative if there is none in that place; the caller closes it */
    bool is_proven; /* it has the mapping's inode; otherwise only its content can tell */
};

struct target {
    const struct target_ops *ops;
    pid_t pid;
    bool can_read_memory;
    bool is_new_program; /* the last attach() found another, or could not tell */
    bool sees_exec;      /* if not, has_called_exec() is never true */
    bool is_recorded;    /* it is a core, so a file at the same path may be another build by now */
    bool is_cut_off;     /* it is a core whose end is missing */
};

/* Those that return a number give a negative errno if they fail. */
struct target_ops {
    /* Begins, or begins anew after an exec. -EAGAIN means that an exec is under way. */
    int (*attach)(struct target *target);
    int (*read_maps)(const struct target *target, struct maps *maps);
    /* Returns how many bytes came before the first that cannot be read; -EFAULT if none did. */
    ssize_t (*read)(const struct target *target, uint64_t address, void *buffer, size_t size);
    /* Whether the process has called exec since attach(). */
    bool (*has_called_exec)(const struct target *target);
    /* The program's path as the map spells it, or "". */
    void (*program_path)(const struct target *target, char path[static PATH_MAX]);

    /* Its command line as ps shows it, or "". It allocates nothing. */
    void (*read_title)(const struct target *target, char *title, size_t size);

    /* Returns the mapping's path as the target itself would spell it, inside origin->root. */
    const char *(*locate)(const struct target *target, const struct mapping *mapping,
                          struct file_origin *origin);
    /* Tries the places where the mapping's file may be, from 0. Returns false past the last. */
    bool (*offer_file)(const struct target *target, const struct mapping *mapping, unsigned place,
                       struct file_offer *offer);
    /* Whether the mapping has gone since the map was read. */
    bool (*has_unmapped)(const struct target *target, const struct mapping *mapping);
    /* Whether a file is mapped at that address now, whatever the map said. May be NULL. */
    bool (*has_file_at)(const struct target *target, uint64_t address);
    /* Opens the file in which a JIT compiler names its code. */
    int (*open_perf_map)(const struct target *target);
};

static inline ssize_t target_read(const struct target *target, uint64_t address, void *buffer,
                                  size_t size)
{
    return target->ops->read(target, address, buffer, size);
}

/* Whether all of the variable could be read. */
#define TARGET_READ(target, address, variable)                                                     \
    (target_read(target, address, &(variable), sizeof(variable)) == sizeof(variable))
/* 0 if it cannot be read. */
uint64_t target_word(const struct target *target, uint64_t address);
/* Leaves "", and returns false, unless a whole string of less than that size is there. */
bool target_string(const struct target *target, uint64_t address, char *string, size_t size);

/*
 * Whether the memory at that address is known to differ from these bytes, or to be unmapped. If it
 * may not be read, the answer is false. Only the first 4096 bytes are compared.
 */
bool target_differs(const struct target *target, uint64_t address, const void *bytes, size_t size);
