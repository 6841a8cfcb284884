#include "servers/server.h"

#include "symbol/module.h"

#include <stdlib.h>

/* What a module remembers, so that each program is examined once. */
struct server_layout {
    const struct server_type *type; /* NULL if the program is no server */
    max_align_t fields[];           /* the type's own */
};

void server_list_names(struct text *text)
{
    const char *held_back = NULL, *separator = "";
    for (const struct server_type *const *type = server_types; *type; type++) {
        if (!(*type)->name || !(*type)->read_session)
            continue;
        if (held_back) {
            text_printf(text, "%s%s", separator, held_back);
            separator = ", ";
        }
        held_back = (*type)->name;
    }
    text_printf(text, "%s%s", *separator ? " and " : "", held_back ? held_back : "");
}

static struct server_layout *find_layout(const struct image *program)
{
    for (const struct server_type *const *type = server_types; *type; type++) {
        struct server_layout *layout = xcalloc(1, sizeof(*layout) + (*type)->layout_size);
        layout->type = *type;
        if ((*type)->recognize && (*type)->recognize(program, layout->fields))
            return layout;
        free(layout);
    }
    return xcalloc(1, sizeof(struct server_layout));
}

struct server server_recognize(struct module *program, const struct target *target, uint64_t bias)
{
    if (!program->server)
        program->server = find_layout(program->image);
    struct server server = {program->server->type, program->server->fields, target, program,
                            .bias = bias};
    if (server.type && server.type->locate_session)
        server.location = server.type->locate_session(&server);
    return server.type ? server : (struct server){0};
}

bool server_wrote_title(const struct server *server, const char *title)
{
    return server->type && server->type->title_prefix &&
           starts_with(title, server->type->title_prefix);
}

static void read_text(const struct server *server, struct session_copy *session)
{
    bool is_string = session->text_length == UP_TO_NUL;
    size_t wanted = MIN(session->text_length, sizeof(session->text));
    ssize_t got = target_read(server->target, session->text_address, session->text, wanted);
    if (got <= 0 || (!is_string && (size_t)got < wanted))
        return;
    size_t size = is_string ? strnlen(session->text, (size_t)got) : wanted;
    session->statement =
        (struct statement){.bytes = session->text,
                           .size = size,
                           .is_cut = is_string ? size == (size_t)got : size < session->text_length,
                           .dialect = &server->type->dialect,
                           .backslashes = session->backslashes};
}

void server_read_session(const struct server *server, const struct target *target,
                         uint64_t thread_pointer, struct session_request request,
                         struct session_copy *session)
{
    const struct server_type *type = request.connection ? server->type : NULL;
    memset(session, 0, offsetof(struct session_copy, text));
    if (request.title || (type && type->title_prefix))
        target->ops->read_title(target, session->title, sizeof(session->title));
    /* Any other title is a command line, which can hold a password. */
    if (!request.title && !server_wrote_title(server, session->title))
        *session->title = '\0';
    if (!type || !type->read_session)
        return;

    struct server through_target = *server;
    through_target.target = target;
    uint64_t slot = (uint64_t)server->location.slot,
             address = slot && thread_pointer ? target_word(target, thread_pointer + slot) : 0;
    type->read_session(&through_target, address, session);
    if (request.text && session->text_address)
        read_text(&through_target, session);
}
