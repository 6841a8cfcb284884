/* Redis and Valkey, which export all but their static functions. */
#include "servers/server.h"

// clang-format off
static const struct activity_rule rules[] = {
    /* The main thread holds a mutex for each I/O thread that it has no work for. */
    {"(mutex) < IOThreadMain", IDLE},
    {"(condition) << bioProcessBackgroundJobs", IDLE},
    {"(sleep) < debugCommand", ON_OTHER("DEBUG SLEEP to end")},
    /* A long script looks for other clients now and then. */
    {"(events) << processCommand", EXPECTED},
    {"(poll)|(receive) << syncRead*|syncWrite|aeWait", ON_NETWORK("another server, which blocks the event loop")},
    {BLOCKED " << processCommand", ON_OTHER("a call that blocks inside a command")},
    {0}};
// clang-format on

static const struct known_program activity = {
    .signs = "redis-server|valkey-server|aeMain|bioProcessBackgroundJobs",
    .rules = rules,
    .is_event_loop = true};

const struct server_type redis_server = {.activity = &activity};
