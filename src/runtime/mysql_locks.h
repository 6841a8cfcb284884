/*
 * The metadata locks of MariaDB and MySQL. A session has a ticket for each that it holds or waits
 * for, which takes in every table that its transaction has used.
 *
 * No accessor leads to the tickets, so they are found by what they are: a word in the session that
 * points to an object of the ticket's class, which in turn points back into the session. A granted
 * one is in a list, and so also points to the very word that led to it.
 */
#pragma once

#include "runtime/mysql.h"

/* Those of a table's lock, weakest first, as MariaDB numbers them. */
enum lock_mode {
    MODE_INTENTION,
    MODE_SHARED,
    MODE_HIGH_PRIORITY,
    MODE_READ,
    MODE_WRITE,
    MODE_UPGRADABLE,
    MODE_READ_ONLY,
    MODE_NO_WRITE,
    MODE_NO_READ_WRITE,
    MODE_EXCLUSIVE
};
bool mysql_modes_conflict(enum lock_mode wanted, enum lock_mode other);

struct ticket {
    uint64_t address, lock; /* its own, and its lock's */
    bool is_granted;
    enum lock_mode mode;
};
typedef VEC(struct ticket) ticket_list;

/*
 * Replaces `tickets` with the session's. *place is where in a session they have been found before,
 * or 0, which makes this far slower.
 */
void mysql_read_tickets(const struct mysql_layout *layout, struct loaded_program program,
                        uint64_t session, uint32_t *place, ticket_list *tickets);

enum lock_scope { SCOPE_OTHER, SCOPE_SERVER, SCOPE_TABLE };
/* For SCOPE_TABLE, it appends "database.table". Other names can be literals of a statement. */
enum lock_scope mysql_describe_lock(const struct target *target, uint64_t lock, struct text *name);
