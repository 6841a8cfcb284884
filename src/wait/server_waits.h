/* Asks the servers what their threads wait for, and who holds that. It keeps their state. */
#pragma once

#include "capture/capturer.h"

struct server_state {
    const struct server_type *type;
    void *state;
    struct intern events; /* from a program and an event to its name */
};
/* All zeros at first. */
typedef VEC(struct server_state) server_states;
void server_states_deinit(server_states *states);

/* Calls the server's read_wait hook, if it has one. Free the result's `lock` afterwards. */
struct server_wait server_waits_read(server_states *states, struct server_sleep sleep);
/* The server's name for a session's event, as a string in the dictionary. */
uint32_t server_waits_name_event(server_states *states, const struct server *server, uint32_t event,
                                 struct profile *dictionary);
/* Calls the find_holders hook of each server that has waiters. `round` comes with no waiters. */
void server_waits_find_holders(const server_states *states, struct capturer *capturer,
                               struct server_round round);
