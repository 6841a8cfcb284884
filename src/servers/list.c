/* The servers that pmp knows. Their activity rules are tried in this order. */
#include "servers/server.h"

#define SERVERS(X)                                                                                 \
    X(rocksdb_server) /* before the servers that embed it */                                       \
    X(mysql_server)                                                                                \
    X(postgres_server)                                                                             \
    X(redis_server)                                                                                \
    X(nginx_server)

#define DECLARE(type) extern const struct server_type type;
#define ADDRESS(type) &(type),
SERVERS(DECLARE)
const struct server_type *const server_types[] = {SERVERS(ADDRESS) NULL};
