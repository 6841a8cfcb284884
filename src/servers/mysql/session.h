/*
 * The sessions of MariaDB and MySQL, which both call one a THD. A thread-local variable leads to
 * it, and the server's own accessors tell where its fields are.
 */
#pragma once

#include "servers/server.h"

/* An offset or address of 0 means that it is not known. */
struct mysql_layout {
    int64_t current;       /* the thread-local variable, from the thread pointer */
    uint64_t thd_class;    /* these three are addresses in the module */
    uint64_t all_sessions; /* MariaDB's list of all THDs */
    uint64_t row_wait_end; /* a function that InnoDB calls once it has waited for a lock */

    /* In a THD. */
    size_t size; /* up to the last of these */
    uint32_t id, id_size, query, began, options, status, escapes, transaction_tickets, security,
        database;
    /* In the record that `security` points to. Any of these can be 0, so here -1 means unknown. */
    int32_t user, host, ip;

    /* Of metadata locks; see tickets.h. */
    uint64_t ticket_class;
    uint32_t ticket_type, ticket_lock;
    uint64_t conflicts_when[2]; /* the functions that tell, for a waiting and a granted ticket */

    uint64_t max_connections; /* a variable */
};

/* These are hooks. Sessions can be read only if the layout has `current`. */
bool mysql_recognize(const struct image *image, void *result);
struct session_location mysql_locate_session(const struct server *server);
/* Leaves the session's `address` 0 unless a connected session is there. */
void mysql_read_session(const struct server *server, uint64_t address,
                        struct session_copy *session);

uint32_t mysql_read_connection_limit(const struct server *server);

typedef VEC(uint64_t) address_list;
/* Appends all of MariaDB's sessions, including those that a thread pool has given no thread. */
void mysql_list_sessions(const struct server *server, address_list *sessions);
