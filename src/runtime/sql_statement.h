/* The text of an SQL statement, and what is known of how its server reads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sql_dialect { DIALECT_MYSQL, DIALECT_POSTGRES };
enum sql_escapes { ESCAPES_UNKNOWN, ESCAPES_ON, ESCAPES_OFF };

struct statement {
    const char *bytes; /* as the client sent them, in any character set; there may be NULs */
    size_t size;
    bool is_cut; /* it goes on beyond `size` */
    enum sql_dialect dialect;

    /* It is UNKNOWN unless the setting is known that held when all of this text was parsed. */
    enum sql_escapes backslashes; /* in a plain '...' */
};
