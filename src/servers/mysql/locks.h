/*
 * Which lock a session of MariaDB or MySQL waits for, and who holds it. The holders of metadata
 * locks and of InnoDB's are read. Any other lock gets suspects: the sessions that have one of the
 * waiter's tables in use, or where that cannot be read, all with an open transaction.
 */
#pragma once

#include "servers/mysql/session.h"

/* These are hooks. */
void *mysql_create_state(void);
void mysql_destroy_state(void *state);
void mysql_read_wait(const struct server_sleep *sleep, struct server_wait *wait);
void mysql_find_holders(const struct server_round *round);
