/* A database session as it was read from a server's memory, and its way into a dictionary. */
#pragma once

#include "profile/profile.h"
#include "sql/statement.h"

enum { LONGEST_STATEMENT = 2048, LONGEST_TITLE = 256, LONGEST_USER = 160, LONGEST_DATABASE = 200 };
/* The `text_length` of a C string. */
#define UP_TO_NUL SIZE_MAX

/* What is not known is 0. */
struct session_copy {
    /* The server's read_session hook fills in these. */
    uint64_t address;      /* of the server's record of it, if threads take turns with sessions */
    uint64_t connection;   /* as the server numbers it */
    uint32_t flags;        /* of enum session_flags, except SESSION_IN_STATEMENT */
    uint32_t event;        /* what it waits for, as the server numbers that */
    int64_t began;         /* its last statement, in microseconds since 1970 */
    uint64_t text_address; /* of the statement that it is running */
    size_t text_length;
    enum sql_escapes backslashes;
    char user[LONGEST_USER]; /* as in app@localhost */
    char database[LONGEST_DATABASE];

    /* server_read_session() fills in these: the title before the hook, and the rest after it. */
    char title[LONGEST_TITLE];
    struct statement statement; /* its bytes are `text` */
    char text[LONGEST_STATEMENT];
};

/* Returns the session's id in the dictionary. `event` is a string there, or NO_STRING. */
uint32_t session_enter(struct profile *dictionary, const struct session_copy *copy,
                       enum statement_detail detail, uint32_t event);
/* Notes how old the session's last statement is. Both times are in microseconds since 1970. */
void session_note_time(struct profile *dictionary, uint32_t session, int64_t began, int64_t now);
