/* Gives the waits for PostgreSQL's locks their holders, as pg_blocking_pids() would. */
#pragma once

#include "wait/blockers.h"

void postgres_blockers_fill_in(const struct server_round *round);
