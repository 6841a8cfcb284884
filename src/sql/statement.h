/* The text of an SQL statement, and what is known of how its server reads it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The ways in which a server's SQL can hide, or look like, a literal. All false is plain SQL. */
struct sql_dialect {
    bool has_hash_comments;        /* # begins a comment */
    bool needs_blank_after_dashes; /* 1--1 is a subtraction */
    bool ends_comment_at_return;   /* a carriage return ends a line, as a newline does */
    bool has_nested_comments;
    bool has_executable_comments; /* a comment that begins with !, M! or + may be code */
    bool has_backquotes;          /* `...` is a name, and "..." is a name or a string */
    bool may_have_brackets;       /* [...] may be a name */
    bool has_digits_first;        /* a name can begin with digits, as in 2024_orders */
    bool has_charset_prefixes;    /* _utf8'...' is one string */
    bool has_escape_strings;      /* E'...' and U&'...', which the next '...' can continue */
    bool has_dollar_strings;      /* $tag$...$tag$ is a string, and $1 is a parameter */
    /* The text is in the client's character set. In SJIS, GBK and Big5, the second byte of a
     * character can be a backslash or a backquote; in Latin-1, a high byte can be a blank. */
    bool has_any_charset;
};

enum sql_escapes { ESCAPES_UNKNOWN, ESCAPES_ON, ESCAPES_OFF };

struct statement {
    const char *bytes; /* there may be NULs among them */
    size_t size;
    bool is_cut; /* it goes on beyond `size` */
    const struct sql_dialect *dialect;
    /* What a backslash does in a plain '...' by the session's present setting. The text may have
     * been parsed with another. */
    enum sql_escapes backslashes;
};
