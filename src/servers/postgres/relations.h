/* The names of tables, from what a process of PostgreSQL has cached of the catalog. */
#pragma once

#include "servers/postgres/session.h"

enum { RELATION_NAME_SIZE = 64 };

/* Each leaves "" unless it is sure. The first is for a process that waits for a row's transaction.
 */
void postgres_name_awaited_table(const struct server *server, char name[static RELATION_NAME_SIZE]);
/* This one searches the process's cache, which takes about a millisecond. */
void postgres_name_relation(const struct server *server, uint32_t oid,
                            char name[static RELATION_NAME_SIZE]);
