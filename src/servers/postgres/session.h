/* A process of PostgreSQL has one session, which is in its global variables and its title. */
#pragma once

#include "servers/server.h"

#define POSTGRES_TITLE "postgres: "

/* Addresses of variables in the module, or 0. */
struct postgres_layout {
    uint64_t statement, began, pid, port, proc, conforming_strings;
    uint64_t transaction; /* a pointer to its state */
    uint32_t block_state; /* an offset in that */
    uint64_t awaited, lock_names, lock_name_count;
    uint64_t event;                       /* a pointer to the number of its wait event */
    uint64_t name_event_type, name_event; /* functions */
    uint64_t error_contexts, cache_memory, max_connections;
};

/* The word in one of those variables, or 0. */
uint64_t postgres_global(const struct server *server, uint64_t variable);

/* These are hooks. */
bool postgres_recognize(const struct image *image, void *result);
struct session_location postgres_locate_session(const struct server *server);
void postgres_read_session(const struct server *server, uint64_t address,
                           struct session_copy *session);

void postgres_name_event(const struct server *server, uint32_t event, struct text *name);
uint32_t postgres_read_connection_limit(const struct server *server);

/* The number of the process's wait event, or 0. */
uint32_t postgres_read_event(const struct server *server);
