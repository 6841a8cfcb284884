#include "wait/sessions.h"

#include "util/clock.h"

/* A shorter time tells nothing, and would only fill a store. */
#define LEAST_AGE (100 * MILLISECOND)

/* It is shown on one line, and a NUL in a literal would end it. */
static void spell_as_sent(const struct statement *statement, struct text *text)
{
    for (size_t i = 0; i < statement->size; i++) {
        char c = statement->bytes[i];
        if (!c)
            text_add(text, "\\x00");
        else
            text_append(text, strchr("\t\r\n", c) ? " " : &c, 1);
    }
    text_add(text, statement->is_cut ? " ..." : "");
}

/* A statement that changes how strings are read was itself read the old way. */
static void spell_shape(struct statement statement, struct text *shape)
{
    AUTO_FREE struct text whole = {0};
    if (memchr(statement.bytes, '\\', statement.size)) {
        spell_as_sent(&statement, &whole);
        if (strcasestr(whole.data, "sql_mode") || strcasestr(whole.data, "standard_conforming") ||
            strcasestr(whole.data, "reset"))
            statement.backslashes = ESCAPES_UNKNOWN;
    }
    statement_shape(&statement, shape);
}

uint32_t session_enter(struct profile *dictionary, const struct session_copy *copy,
                       enum statement_detail detail)
{
    struct session session = {.connection = copy->connection,
                              .user = profile_add_string(dictionary, copy->user),
                              .title = profile_add_string(dictionary, copy->title),
                              .flags = (copy->in_statement ? SESSION_IN_STATEMENT : 0) |
                                       (copy->in_transaction ? SESSION_IN_TRANSACTION : 0) |
                                       (copy->is_process ? SESSION_IS_PROCESS : 0)};
    AUTO_FREE struct text text = {0};
    if (copy->statement.size) {
        text_cut(&text, 0);
        spell_shape(copy->statement, &text);
        session.statement = profile_add_string(dictionary, text.data);
    }
    if (copy->statement.size && detail == STATEMENTS_FULL) {
        text_cut(&text, 0);
        spell_as_sent(&copy->statement, &text);
        session.full_text = profile_add_string(dictionary, text.data);
    }
    return profile_add_session(dictionary, &session);
}

void session_note_time(struct profile *dictionary, uint32_t session, int64_t began, int64_t now)
{
    if (began && now - began >= LEAST_AGE / MICROSECOND)
        profile_note_age(dictionary, session, (struct age){(now - began) * MICROSECOND, now});
}
