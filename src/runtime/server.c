#include "runtime/server.h"

struct server_layout *server_find_layout(const struct image *program)
{
    struct server_layout *layout = xcalloc(1, sizeof(*layout));
    layout->kind = mysql_find_layout(program, &layout->mysql)         ? SERVER_MYSQL
                   : postgres_find_layout(program, &layout->postgres) ? SERVER_POSTGRES
                                                                      : SERVER_NONE;
    return layout;
}

void server_read_session(const struct server *server, const struct target *target,
                         uint64_t thread_pointer, struct session_request request,
                         struct session_copy *session)
{
    enum server_kind kind = request.connection ? server_kind(server) : SERVER_NONE;
    memset(session, 0, offsetof(struct session_copy, text));
    if (request.title || kind == SERVER_POSTGRES)
        target->ops->read_title(target, session->title, sizeof(session->title));
    if (kind == SERVER_POSTGRES)
        postgres_read_session(&server->layout->postgres, server->program, request.text, session);
    /* A backend's title has its user, and no literal. But the first process keeps its command line.
     */
    if (!request.title && !starts_with(session->title, "postgres: "))
        *session->title = '\0';
    if (kind == SERVER_MYSQL) {
        const struct mysql_layout *layout = &server->layout->mysql;
        mysql_read_session(layout, server->program,
                           mysql_current_session(layout, server->program, thread_pointer),
                           request.text, session);
    }
}
