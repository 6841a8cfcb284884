/* The database servers whose memory pmp can read. All that differs by version is worked out once.
 */
#pragma once

#include "runtime/mysql.h"
#include "runtime/postgres.h"

struct server_layout {
    enum server_kind {
        SERVER_NONE,
        SERVER_MYSQL,
        SERVER_POSTGRES
    } kind; /* MariaDB is the first kind */
    union {
        struct mysql_layout mysql;
        struct postgres_layout postgres;
    };
};

/* A process that is such a server. All zeros is one that is none. */
struct server {
    const struct server_layout *layout;
    struct loaded_program program;
};

static inline enum server_kind server_kind(const struct server *server)
{
    return server->layout ? server->layout->kind : SERVER_NONE;
}

/* Returns a new layout, for any program. */
struct server_layout *server_find_layout(const struct image *program);

/* What to read of a thread's session. */
struct session_request {
    bool connection, text, title;
};

/* The thread must not run meanwhile. Nothing is allocated, as it may be stopped. */
void server_read_session(const struct server *server, const struct target *target,
                         uint64_t thread_pointer, struct session_request request,
                         struct session_copy *session);
