/* What the kernel's sock_diag tells of the sockets in a thread's network namespace. */
#pragma once

#include "util/intern.h"

#include <sys/types.h>

enum socket_role { SOCKET_UNKNOWN, SOCKET_LISTENS, SOCKET_ACCEPTED, SOCKET_OPENED };
/* Which end of a connection sent data last. TCP tells that, to a tick of the kernel's clock. */
enum socket_speaker { SPEAKER_UNKNOWN, SPEAKER_SELF, SPEAKER_PEER };

struct socket_state {
    uint64_t inode;
    uint64_t peer;    /* the inode of its other end, if that is in the same namespace; or 0 */
    const char *name; /* "TCP 10.0.0.1:3306 -> 10.0.0.2:41000", or if it was opened here, "TCP
                         to 10.0.0.2:80" */
    enum socket_role role;
    enum socket_speaker last_speaker;
    int64_t quiet;     /* the time since then */
    uint32_t unread;   /* bytes; or of a listener, connections that wait to be accepted */
    bool stays_unread; /* the table before had no more of those, and some */
};

struct socket_table {
    struct intern sockets; /* from an inode to its struct socket_state */
    struct intern names;
    int64_t time, cost; /* of its reading */
    uint64_t number;    /* of that reading */
    bool has_unread; /* a client has sent something, and it is not yet known whether that stays */
};

/* All zeros at first. */
struct sockets {
    struct intern tables; /* by namespace */
    uint64_t readings;
};
void sockets_deinit(struct sockets *sockets);

/*
 * The table of that thread's namespace, which is read again if it is older than `life`. The kernel
 * walks all its sockets for that, so a table that was slow to read is kept for longer. It is empty
 * if pmp may not enter the namespace.
 */
struct socket_table *sockets_table(struct sockets *sockets, pid_t tid, int64_t life);
/* The same for a table that was returned for this thread before. Its sockets' states are then
 * invalid. */
void sockets_refresh(struct sockets *sockets, struct socket_table *table, pid_t tid, int64_t life);
const struct socket_state *socket_find(const struct socket_table *table, uint64_t inode);

/* The inode in what a descriptor reads as, if that is "socket:[INODE]"; or 0. */
uint64_t socket_inode(const char *link);
/* The socket that a thread's descriptor reads as, valid until the next call; or NULL. */
const struct socket_state *sockets_look_up(struct sockets *sockets, pid_t tid, const char *link);
