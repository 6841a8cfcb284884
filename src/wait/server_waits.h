/* Tells a database server's own locks, and its writes to a client, from its other sleeps. */
#pragma once

#include "runtime/server.h"
#include "unwind/walk.h"
#include "util/intern.h"

#define ROW_LOCK "row lock"
#define TABLE_LOCK "table lock"
#define METADATA_LOCK "metadata lock"

struct server_wait {
    struct text lock; /* its name, if it is one */
    uint64_t address; /* of that lock, where it is known */
    int socket;       /* the client's, if it takes no more; or -1 */
};

/* `functions` remembers what their code has told; its values are bools. Free `lock` afterwards. */
struct server_wait server_wait_identify(const struct server *server, const struct walk *walk,
                                        bool is_on_condition, struct intern *functions);
