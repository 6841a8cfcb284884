/*
 * The shape of a statement. The first two bytes pick one way in which a server could read the rest,
 * and where it is cut. A second lexer, which knows that way, finds the literals and comments.
 * Every Z and 7 outside them is changed, so none may be left in the shape.
 */
#include "fuzz.h"

#include "servers/server.h"
#include "sql/shape.h"

#include <ctype.h>

extern const struct server_type mysql_server, postgres_server;

enum charset { UTF8, LATIN1, SJIS, GBK };

struct reading {
    bool is_postgres, has_escapes, has_ansi_quotes, has_brackets, has_dollar_quotes;
    bool runs_comments; /* those that begin with a ! */
    enum charset charset;
    const unsigned char *text; /* with two NULs after it */
    size_t size;
    bool is_in_comment; /* one that it runs */
};

static bool is_at(const struct reading *server, size_t at, const char *text)
{
    return strncmp((const char *)server->text + at, text, strlen(text)) == 0;
}

static size_t next_character(const struct reading *server, size_t at)
{
    unsigned char first = server->text[at], second = server->text[at + 1];
    bool leads =
        first > 0x80 && first < 0xfd &&
        (server->charset == GBK || (server->charset == SJIS && (first < 0xa0 || first >= 0xe0)));
    return at + 1 + (leads && second >= 0x40 && second != 0x7f && second != 0xff);
}

static bool is_in_name(const struct reading *server, size_t at)
{
    unsigned char c = server->text[at];
    return isalnum(c) || c == '_' || c == '$' ||
           (c >= 0x80 && (c != 0xa0 || server->charset != LATIN1));
}

static size_t end_of_name(const struct reading *server, size_t at, int stop)
{
    while (is_in_name(server, at) && server->text[at] != stop)
        at = next_character(server, at);
    return at;
}

static size_t end_of_quotes(const struct reading *server, size_t at, int quote, bool has_escapes)
{
    for (at++; at < server->size;)
        if (server->text[at] == quote && server->text[at + 1] != quote)
            return at + 1;
        else if (server->text[at] == quote || (has_escapes && server->text[at] == '\\'))
            at += 2;
        else
            at = next_character(server, at);
    return server->size;
}

static size_t end_of_line(const struct reading *server, size_t at)
{
    return at + strcspn((const char *)server->text + at, server->is_postgres ? "\r\n" : "\n");
}

/* PostgreSQL joins strings that have only blanks and a line's end between them. */
static size_t end_of_string(const struct reading *server, size_t at, bool has_escapes)
{
    for (;;) {
        size_t end = at = end_of_quotes(server, at, '\'', has_escapes);
        bool has_newline = false;
        while (isspace(server->text[at]) || is_at(server, at, "--")) {
            has_newline |= end_of_line(server, at) == at;
            at = server->text[at] == '-' ? end_of_line(server, at) : at + 1;
        }
        if (!server->is_postgres || !has_newline || server->text[at] != '\'')
            return end;
    }
}

static size_t end_of_comment(const struct reading *server, size_t at, size_t deepest)
{
    for (size_t depth = 0; at < server->size;) {
        bool opens = depth < deepest && is_at(server, at, "/*"), closes = is_at(server, at, "*/");
        at += opens || closes ? 2 : 1;
        depth = depth + opens - closes;
        if (!depth)
            break;
    }
    return at;
}

static size_t end_of_digits(const struct reading *server, size_t at)
{
    return at + strspn((const char *)server->text + at, "0123456789");
}

/* Returns `start` if there is no number. */
static size_t end_of_number(const struct reading *server, size_t start)
{
    const unsigned char *text = server->text;
    size_t whole = end_of_digits(server, start), at = whole;
    if (is_at(server, start, "0x"))
        whole = at = start + 2 + strspn((const char *)text + start + 2, "0123456789abcdefABCDEF");
    else if (text[at] == '.')
        at = end_of_digits(server, at + 1);
    if (whole == start && at <= start + 1)
        return start;
    size_t exponent = at + 1 + (text[at + 1] == '+' || text[at + 1] == '-');
    if (tolower(text[at]) == 'e' && isdigit(text[exponent]))
        return end_of_digits(server, exponent);
    return at == whole && !server->is_postgres && is_in_name(server, at) ? start : at;
}

static size_t end_of_dollar_quotes(const struct reading *server, size_t start)
{
    size_t at = end_of_name(server, start + 1, '$');
    if (server->text[at++] != '$' || (server->is_postgres && isdigit(server->text[start + 1])))
        return start;
    const unsigned char *end =
        memmem(server->text + at, server->size - at, server->text + start, at - start);
    return end ? (size_t)(end - server->text) + at - start : server->size;
}

/* The end of the literal or comment that begins here, or `at` if none does. */
static size_t end_of_secret(struct reading *server, size_t at)
{
    unsigned char c = server->text[at];
    if (is_at(server, at, "/*!") && !server->is_postgres) {
        server->is_in_comment = server->runs_comments;
        return server->runs_comments ? at + 3 : end_of_comment(server, at, 2);
    }
    if (is_at(server, at, "*/") && server->is_in_comment) {
        server->is_in_comment = false;
        return at + 2;
    }
    if (is_at(server, at, "/*"))
        return end_of_comment(server, at, server->is_postgres ? SIZE_MAX : 1);
    if (is_at(server, at, "--")) {
        unsigned char next = server->text[at + 2];
        if (server->is_postgres || next <= ' ' || next == 0x7f ||
            (next == 0xa0 && server->charset == LATIN1))
            return end_of_line(server, at);
    }
    if (c == '#' && !server->is_postgres)
        return end_of_line(server, at);
    if (c == '\'')
        return end_of_string(server, at, server->has_escapes);
    if (c == '"' && !server->has_ansi_quotes)
        return end_of_quotes(server, at, '"', server->has_escapes);
    if (server->is_postgres && tolower(c) == 'e' && server->text[at + 1] == '\'')
        return end_of_string(server, at + 1, true);
    if (server->is_postgres && strchr("bx", tolower(c)) && server->text[at + 1] == '\'')
        return end_of_string(server, at + 1, false);
    if (server->is_postgres && tolower(c) == 'u' && is_at(server, at + 1, "&'"))
        return end_of_string(server, at + 2, false);
    if (c == '$' && server->has_dollar_quotes)
        return end_of_dollar_quotes(server, at);
    return end_of_number(server, at);
}

static size_t end_of_other_token(const struct reading *server, size_t at)
{
    unsigned char c = server->text[at];
    if ((c == '`' && !server->is_postgres) || c == '"' || (c == '[' && server->has_brackets))
        return end_of_quotes(server, at, c == '[' ? ']' : c, false);
    if (c == '$' && server->is_postgres)
        return end_of_digits(server, at + 1);
    if (!is_in_name(server, at))
        return at + 1;
    /* To MySQL, whatever follows a name and a dot is a name. */
    at = end_of_name(server, at, 0);
    while (!server->is_postgres && server->text[at] == '.' && is_in_name(server, at + 1))
        at = end_of_name(server, at + 1, 0);
    return at;
}

/* Writes the text with no Z or 7 but those that are secret. */
static void keep_secrets(struct reading *server, char *marked)
{
    memcpy(marked, server->text, server->size);
    for (size_t at = 0; at < server->size && server->text[at];) {
        size_t end = end_of_secret(server, at);
        if (end == at)
            for (end = end_of_other_token(server, at); at < end && !server->is_in_comment; at++)
                if (marked[at] == 'Z' || marked[at] == '7')
                    marked[at]--;
        at = end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 3)
        return 0;
    uint8_t way = data[0], cut = data[1];
    AUTO_FREE unsigned char *text = memcpy(xcalloc(size, 1), data + 2, size - 2);
    struct reading server = {
        .is_postgres = way & 1, .has_escapes = way & 2, .text = text, .size = size - 2};
    server.has_ansi_quotes = server.is_postgres || (way & 4);
    server.has_dollar_quotes = server.is_postgres || (way & 8);
    server.has_brackets = !server.is_postgres && (way & 16);
    server.runs_comments = way & 32;
    server.charset = server.is_postgres ? UTF8 : way >> 6;
    if (server.is_postgres)
        server.size = strlen((const char *)text);
    AUTO_FREE char *marked = xcalloc(size, 1);
    keep_secrets(&server, marked);

    /* A copy of just this size lets the sanitizer see a read beyond it. */
    size_t kept = server.size - MIN(server.size, cut);
    AUTO_FREE char *bytes = memcpy(xmalloc(kept), marked, kept);
    for (int is_told = 0; is_told < 2; is_told++) {
        struct statement statement = {
            bytes, kept, kept < server.size,
            server.is_postgres ? &postgres_server.dialect : &mysql_server.dialect, ESCAPES_UNKNOWN};
        if (is_told)
            statement.backslashes = server.has_escapes ? ESCAPES_ON : ESCAPES_OFF;
        AUTO_FREE struct text shape = {0};
        statement_shape(&statement, &shape);
        INSIST(strlen(shape.data) == shape.length && !strpbrk(shape.data, "Z7"));
    }
    return 0;
}
