/* Opening and reading files that somebody else chose. Failures are negative errnos. */
#pragma once

#include "util/text.h"

/*
 * Opens a regular, non-empty file for reading. Anything else is refused unopened, since opening a
 * FIFO blocks and opening a device can act on it. Unless `root` is AT_FDCWD, the path and its
 * symlinks resolve inside that directory.
 */
int file_open_regular(int root, const char *path);

/* Replaces `text` with all that can be read from `fd`. */
int file_read_all(int fd, struct text *text);

/*
 * Maps a whole file privately; returns NULL on failure. If the file is cut short later, the lost
 * pages read as zeros and raise no SIGBUS.
 */
void *file_map(int fd, size_t *size);
