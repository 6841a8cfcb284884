/* Whom a thread works for: a connection to a database server, and the process's title. */
#pragma once

#include <stdint.h>

#define NO_SESSION 0

/* Stores hold these numbers. */
enum session_flags {
    SESSION_IN_STATEMENT = 1,
    SESSION_IN_TRANSACTION = 2,
    SESSION_IS_PROCESS = 4,   /* the server knows it by its process's id */
    SESSION_IS_WORKER = 8,    /* it helps with a statement of the connection whose number it has */
    SESSION_IS_PREPARED = 16, /* it is only a transaction, whose connection has gone */
    SESSION_IS_JOB = 32,      /* it is one of the server's own, and `user` says which */
};

/* What is not known, or was not asked for, is 0. */
struct session {
    uint64_t connection; /* as the server numbers it */
    /* These are strings. */
    uint32_t user; /* as in app@localhost */
    uint32_t database;
    uint32_t title;
    uint32_t event;     /* what it waits for, as the server spells it */
    uint32_t statement; /* with no literals or comments */
    uint32_t full_text; /* the same as it was sent; only with --queries=full */
    uint32_t flags, unused;
};

/* The greatest age at which a session's last statement was seen. */
struct age {
    int64_t length; /* in nanoseconds; 0 if it is not known */
    int64_t seen;   /* when that was, in microseconds since 1970 */
};

/* The string to show for its statement. */
static inline uint32_t session_text(const struct session *session)
{
    return session->full_text ? session->full_text : session->statement;
}

/* How much of a statement is read, kept or loaded. */
enum statement_detail { STATEMENTS_NONE, STATEMENTS_SHAPE, STATEMENTS_FULL };
