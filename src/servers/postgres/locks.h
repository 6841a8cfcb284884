/* Which lock a process of PostgreSQL waits for, and its holders as pg_blocking_pids() has them. */
#pragma once

#include "servers/postgres/session.h"

/* The function in which a process waits for its client to read. */
#define WRITE_TO_CLIENT "secure_write"

/* The name of what holds up a standby's replay, other than a lock. */
#define RECOVERY_CONFLICT "recovery conflict"

/* These are hooks. */
void *postgres_create_state(void);
void postgres_destroy_state(void *state);
void postgres_read_wait(const struct server_sleep *sleep, struct server_wait *wait);
void postgres_find_holders(const struct server_round *round);
