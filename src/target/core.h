/*
 * An ELF core file as a target, from the kernel or from gcore. Nothing in it is trusted. Its memory
 * is read from the file as it is needed, so pmp's own does not grow with the core.
 */
#pragma once

#include "arch/cpu.h"
#include "target/target.h"
#include "util/intern.h"

struct core_thread {
    pid_t tid;
    struct user_regs_struct registers;
    uint64_t pointer; /* its thread pointer, or 0 */
};

/* A range of addresses, of which the file holds the first `stored` bytes. */
struct core_segment {
    uint64_t start, end;
    uint64_t offset, stored;
    uint32_t flags; /* PF_R and so on */
};

struct core {
    struct target target;
    int fd;      /* borrowed */
    int sysroot; /* where the files of its machine are, borrowed; or AT_FDCWD */
    char name[17], title[81];
    int signal; /* the one that ended the process, which the first thread got; or 0 */
    VEC(struct core_thread) threads;
    VEC(struct core_segment) segments; /* by address */
    VEC(struct mapping) files; /* by address; `inode` is the path's id in `paths`, plus one */
    struct intern paths;
    uint64_t digest;         /* a hash of the notes that were used, which identifies the core */
    uint64_t entry, vdso;    /* addresses, or 0 */
    uint64_t size, due_size; /* of the file; the second is larger if it was cut off */
    bool lost_notes;         /* some of the notes were in the part that was cut off */
};

extern const struct target_ops core_ops;
