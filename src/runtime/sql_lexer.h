/*
 * Splits an SQL statement into tokens, only as finely as it takes to tell literals from the rest.
 *
 * How a server reads a statement depends on its version, the session's modes and the client's
 * character set, which are mostly unknown here. To be wrong about where one string ends would turn
 * all later strings inside out. So the lexer goes on only while every possible reading agrees.
 */
#pragma once

#include "runtime/sql_statement.h"

struct sql_token {
    enum sql_token_kind {
        SQL_END,
        SQL_LOST, /* the end too, but the statement goes on, or may */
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
    const char *at, *end;
    bool is_lost;
    bool may_be_in_name; /* it is no longer certain which text is inside a quoted name */
    enum sql_token_kind previous;
};

struct sql_lexer sql_lexer_start(const struct statement *statement);
/* The next token. The last one, SQL_END or SQL_LOST, is repeated for ever. */
struct sql_token sql_lexer_next(struct sql_lexer *lexer);
