/* The root directories of a run's processes. Those that share one share a descriptor. */
#pragma once

#include "util/alloc.h"

#include <sys/types.h>

struct root {
    dev_t device;
    ino_t inode;
    char mounts[32]; /* the mount namespace */
    int fd;
};
typedef VEC(struct root) root_list;

void roots_init(root_list *roots);
void roots_deinit(root_list *roots);
/* The root of thread `tid`, which the list owns; AT_FDCWD if it is pmp's own, or not known. */
int roots_find(root_list *roots, pid_t tid);
