/* The shape of an SQL statement: its text with a ? for every literal, and with no comments. */
#pragma once

#include "util/text.h"

enum sql_dialect { DIALECT_MYSQL, DIALECT_POSTGRES };
enum sql_escapes { ESCAPES_UNKNOWN, ESCAPES_ON, ESCAPES_OFF };

struct statement {
    const char *bytes; /* as the client sent them, in any character set; there may be NULs */
    size_t size;
    bool is_cut; /* it goes on beyond `size` */
    enum sql_dialect dialect;

    /* What decides where a string ends. Each is UNKNOWN unless the session's setting was read. */
    enum sql_escapes backslashes; /* in a plain '...' */
};

/*
 * Appends the shape. Where it cannot be sure what is a literal, it ends there with "...". Names are
 * copied as they are, so the shape may hold any byte but NUL: clean it before it is shown.
 */
void statement_shape(const struct statement *statement, struct text *shape);
