/*
 * Splits an SQL statement into tokens, only as finely as it takes to tell literals from the rest.
 *
 * How a server reads a statement depends on its version, the session's modes and the client's
 * character set, which are mostly unknown here. To be wrong about where one string ends would turn
 * all later strings inside out. So the lexer goes on only while every possible reading agrees.
 */
#pragma once

#include "sql/statement.h"

struct sql_token {
    enum sql_token_kind {
        SQL_END,
        SQL_LOST, /* the lexer has ended, but the statement may go on */
        SQL_STRING,
        SQL_NUMBER,
        SQL_PARAMETER, /* $1 or ? */
        SQL_WORD,      /* a keyword, or a name with its quotes */
        SQL_SYMBOL,    /* any other single byte */
    } kind;
    const char *bytes;
    size_t size;
    bool follows_blank; /* or a comment */
};

struct sql_lexer {
    const struct statement *statement;
    const struct sql_dialect *dialect;
    const char *at, *end;
    enum sql_escapes backslashes; /* the statement's setting, if its text bears that out */
    bool is_lost;        /* the readings have parted, so the rest of the text is left out */
    bool is_malformed;   /* no server would accept what has been read so far */
    bool may_be_in_name; /* it is no longer certain which text is inside a quoted name */
    enum sql_token_kind previous;
};

struct sql_lexer sql_lexer_start(const struct statement *statement);
/* The next token. The last one, SQL_END or SQL_LOST, is repeated for ever. */
struct sql_token sql_lexer_next(struct sql_lexer *lexer);
