#include "servers/session.h"

#include "sql/shape.h"
#include "util/clock.h"

/* A younger statement's age tells nothing, and would only fill a store. */
#define LEAST_AGE (100 * MILLISECOND)

/* The text goes on one line, with each NUL spelled out so that it does not end the string. */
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

uint32_t session_enter(struct profile *dictionary, const struct session_copy *copy,
                       enum statement_detail detail, uint32_t event)
{
    struct session session = {.connection = copy->connection,
                              .user = profile_add_string(dictionary, copy->user),
                              .title = profile_add_string(dictionary, copy->title),
                              .database = profile_add_string(dictionary, copy->database),
                              .event = event,
                              .flags =
                                  copy->flags | (copy->text_address ? SESSION_IN_STATEMENT : 0)};
    AUTO_FREE struct text text = {0};
    if (copy->statement.size) {
        text_cut(&text, 0);
        statement_shape(&copy->statement, &text);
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
