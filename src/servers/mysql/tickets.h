/*
 * The metadata locks of MariaDB and MySQL. A session has a ticket for each lock that it holds or
 * waits for, and so one for every table that its transaction has used.
 *
 * No accessor leads to the tickets, so they are found by their shape: a word in the session that
 * points to an object of the ticket's class, which in turn points back into the session. A granted
 * one is in a list, and so also points to the very word that led to it.
 */
#pragma once

#include "servers/mysql/session.h"

/* On a table, this mode and the higher ones are for writing. */
enum { MODE_WRITE = 4 };

struct ticket {
    uint64_t address, lock; /* its own, and its lock's */
    bool is_granted;
    uint32_t mode;
};
typedef VEC(struct ticket) ticket_list;

/*
 * Replaces `tickets` with the session's. *place is where in a session they have been found before,
 * or 0, which makes this far slower.
 */
void mysql_read_tickets(const struct server *server, uint64_t session, uint32_t *place,
                        ticket_list *tickets);

enum lock_scope { SCOPE_OTHER, SCOPE_SERVER, SCOPE_DATABASE, SCOPE_TABLE };
/* It appends "database.table", or a database alone. Other names can be literals of a statement. */
enum lock_scope mysql_describe_lock(const struct target *target, uint64_t lock, struct text *name);
