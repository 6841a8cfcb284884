#include "servers/postgres/session.h"

#include "elf/dynamic.h"
#include "servers/exports.h"
#include "util/parse.h"

#include <stdio.h>

/* The server counts from the year 2000. */
#define EPOCH INT64_C(946684800000000)
/* The state of a transaction that is only one statement long. Those after BEGIN are higher. */
enum { BLOCK_STARTED = 1 };

bool postgres_recognize(const struct image *image, void *result)
{
    struct postgres_layout *layout = result;
    *layout = (struct postgres_layout){.statement = export_address(image, "debug_query_string"),
                                       .pid = export_address(image, "MyProcPid"),
                                       .port = export_address(image, "MyProcPort")};
    if (!layout->statement || !layout->pid || !layout->port)
        return false;
    layout->conforming_strings = export_address(image, "standard_conforming_strings");
    layout->event = export_address(image, "my_wait_event_info");
    layout->name_event_type = export_address(image, "pgstat_get_wait_event_type");
    layout->name_event = export_address(image, "pgstat_get_wait_event");
    layout->error_contexts = export_address(image, "error_context_stack");
    layout->cache_memory = export_address(image, "CacheMemoryContext");
    layout->max_connections = export_address(image, "MaxConnections");
    layout->proc = export_address(image, "MyProc");
    layout->began =
        (uint64_t)export_only_field(image, "GetCurrentStatementStartTimestamp", FROM_MODULE, 8);
    layout->awaited = (uint64_t)export_only_field(image, "IsWaitingForLock", FROM_MODULE, 8);
    if (!layout->awaited) /* since version 18 */
        layout->awaited = (uint64_t)export_only_field(image, "GetAwaitedLock", FROM_MODULE, 8);
    layout->lock_names = export_address(image, "LockTagTypeNames");
    layout->lock_name_count = dynamic_find(image, "LockTagTypeNames").st_size / sizeof(uint64_t);

    struct accessor block = export_accessor(image, "IsTransactionBlock");
    const struct origin *state = &block.fields[1].address;
    if (block.count == 2 && block.fields[1].size == 4 && state->root == FROM_MODULE &&
        state->loads == 1) {
        layout->transaction = (uint64_t)state->offsets[0];
        layout->block_state = (uint32_t)state->offsets[1];
    }
    return true;
}

uint64_t postgres_global(const struct server *server, uint64_t variable)
{
    return variable ? target_word(server->target, variable + server->bias) : 0;
}

/* A title is "postgres: [CLUSTER: ]USER DATABASE HOST ...", or names a job of the server's own. */
static void take_user_from_title(struct session_copy *session, bool has_client)
{
    const char *rest = starts_with(session->title, POSTGRES_TITLE) ? session->title : "";
    for (size_t length; (length = strcspn(rest, " ")) && rest[length - 1] == ':' && rest[length];)
        rest += length + 1;
    static const char worker[] = "parallel worker for PID ";
    const char *leader = starts_with(rest, worker) ? rest + strlen(worker) : "";
    char user[64], database[64], host[64];
    if (!has_client && scan_number(&leader, 10, &session->connection)) {
        session->flags |= SESSION_IS_WORKER;
    } else if (!has_client) {
        session->flags |= SESSION_IS_JOB;
        snprintf(session->user, sizeof(session->user), "%.100s", rest);
    } else if (sscanf(rest, "%63s %63s %63s", user, database, host) == 3 &&
               (strcmp(host, "[local]") == 0 || ends_with(host, ")")) &&
               strcmp(user, "walsender") != 0) {
        snprintf(session->user, sizeof(session->user), "%s@%.*s", user, (int)strcspn(host, "("),
                 host);
        snprintf(session->database, sizeof(session->database), "%s", database);
    }
}

uint32_t postgres_read_event(const struct server *server)
{
    const struct postgres_layout *layout = server->layout;
    uint32_t event;
    uint64_t address = postgres_global(server, layout->event);
    return address && TARGET_READ(server->target, address, event) ? event : 0;
}

/* The numbers change between releases, so the server's own functions name them. */
void postgres_name_event(const struct server *server, uint32_t event, struct text *name)
{
    const struct postgres_layout *layout = server->layout;
    const uint64_t functions[] = {layout->name_event_type, layout->name_event};
    char part[128];
    uint64_t address;
    for (size_t i = 0;
         i < COUNT_OF(functions) && export_evaluate(server, functions[i], event, 0, &address) &&
         target_string(server->target, address, part, sizeof(part));
         i++)
        text_printf(name, "%s%s", i ? ":" : "", part);
}

uint32_t postgres_read_connection_limit(const struct server *server)
{
    const struct postgres_layout *layout = server->layout;
    return (uint32_t)postgres_global(server, layout->max_connections);
}

struct session_location postgres_locate_session(const struct server *server)
{
    const struct postgres_layout *layout = server->layout;
    /* The event moves into the process's shared record once it has one. */
    return (struct session_location){.text = layout->statement + server->bias,
                                     .variables = {layout->began ? layout->began + server->bias : 0,
                                                   postgres_global(server, layout->event)},
                                     .is_provisional = !postgres_global(server, layout->proc)};
}

void postgres_read_session(const struct server *server, uint64_t address,
                           struct session_copy *session)
{
    (void)address;
    const struct postgres_layout *layout = server->layout;
    bool has_client = postgres_global(server, layout->port) != 0;
    uint64_t began = postgres_global(server, layout->began),
             state = postgres_global(server, layout->transaction);
    session->connection = has_client ? (uint32_t)postgres_global(server, layout->pid) : 0;
    session->event = postgres_read_event(server);
    session->text_address = postgres_global(server, layout->statement);
    session->text_length = UP_TO_NUL;
    session->flags = SESSION_IS_PROCESS;
    if (state && (uint32_t)target_word(server->target, state + layout->block_state) > BLOCK_STARTED)
        session->flags |= SESSION_IN_TRANSACTION;
    session->began = began && began < INT64_MAX / 2 ? (int64_t)began + EPOCH : 0;
    take_user_from_title(session, has_client);
    if ((uint8_t)postgres_global(server, layout->conforming_strings) == 1)
        session->backslashes = ESCAPES_OFF;
}
