/* Opening and reading files that somebody else chose. Failures are negative errnos. */
#pragma once

#include "util/text.h"

/*
 * Opens a regular, non-empty file for reading. Anything else is refused unopened, since opening a
 * FIFO blocks and opening a device can act on it. Unless `root` is AT_FDCWD, the path and its
 * symlinks resolve inside that directory.
 */
int file_open_regular(int root, const char *path);

/* Whether it is no path at all, but names a fleet's store. */
static inline bool path_is_url(const char *path)
{
    return path && (starts_with(path, "clickhouse://") || starts_with(path, "clickhouses://"));
}

/* Whether it begins as a SQLite database does, or as a core file. Its offset stays as it is. */
bool file_is_database(int fd);
bool file_is_core(int fd);
/* The same, given its first bytes. */
bool file_begins_as_core(const void *start, size_t size);

/*
 * Where a chain of symlinks ends, even if that file does not exist yet; the caller frees it. NULL
 * if one of them is somebody else's, in a folder like /tmp.
 */
char *file_follow_links(const char *path);

/* A name for the folder that the file is in. The caller frees it. */
char *file_folder(const char *path);

/* Whether both names lead to one file, or would once that file is made. */
bool file_is_same(const char *path, const char *other);

/* Replaces `text` with all that can be read from `fd`. */
int file_read_all(int fd, struct text *text);

/*
 * Maps a whole file privately; returns NULL on failure. If the file is cut short later, the lost
 * pages read as zeros and raise no SIGBUS.
 */
void *file_map(int fd, size_t *size);
