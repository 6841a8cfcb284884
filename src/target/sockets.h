/* Addresses for the sockets that /proc names only by number.*/
#pragma once

#include "util/intern.h"

#include <sys/types.h>

struct sockets {
    struct intern descriptions;
    struct intern known;   /* from an inode to a description */
    struct intern read_at; /* when a table of a network namespace was last read */
};

void sockets_init(struct sockets *sockets);
void sockets_deinit(struct sockets *sockets);

/*
 * `link` is what descriptor `fd` of the thread reads as. Returns something like
 * "TCP 10.0.0.1:3306 -> 10.0.0.2:41000", valid until the next call; or else `link`.
 */
const char *sockets_describe(struct sockets *sockets, pid_t tid, int fd, const char *link);
