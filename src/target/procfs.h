/* Paths under /proc. Failures are negative errnos. */
#pragma once

#include "util/alloc.h"

#include <limits.h>
#include <sys/types.h>

typedef VEC(pid_t) pid_list;

/* It is "/proc", and pmp never changes it. Unit tests and fuzzers point it at made-up files. */
extern const char *procfs_root;

int procfs_open(int flags, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reads a small file, and ends it with a NUL. Returns its length. */
ssize_t procfs_read(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same, from the start of an open file. */
ssize_t procfs_reread(int fd, char *buffer, size_t size);
int procfs_readlink(char target[static PATH_MAX], const char *format, ...) PRINTF_LIKE(2, 3);
/* Replaces `ids` with the numbered entries of an open directory. */
int procfs_list(int directory, pid_list *ids);
/* Removes the mark that the kernel adds to the path of an unlinked file. Tells if it was there. */
bool procfs_strip_deleted(char *path);

bool pid_list_has(const pid_list *list, pid_t pid);
