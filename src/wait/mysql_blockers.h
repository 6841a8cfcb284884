/*
 * Names the holders of the metadata locks that MariaDB's or MySQL's sessions wait for. A row's or a
 * table's lock does not lead to its holder, so those get suspects: the sessions that have one of
 * the waiter's tables in use, or where that cannot be read, all with an open transaction.
 */
#pragma once

#include "runtime/mysql_locks.h"
#include "wait/blockers.h"

/* What is kept from round to round. */
struct mysql_blockers {
    struct intern sessions; /* from a struct lock_id, as a session has an address too, to its struct
                               known_session */
    struct intern listings; /* from a pid to its struct listing */
    uint64_t round;
};

void mysql_blockers_init(struct mysql_blockers *blockers);
void mysql_blockers_deinit(struct mysql_blockers *blockers);
void mysql_blockers_fill_in(struct mysql_blockers *blockers, const struct server_round *round);
