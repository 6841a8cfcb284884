#include "sql/lexer.h"

#include <string.h>

/* The byte at that distance from the lexer's place, or 0 outside the statement. */
static char peek(const struct sql_lexer *lexer, ptrdiff_t distance)
{
    if (distance >= lexer->end - lexer->at || distance < lexer->statement->bytes - lexer->at)
        return 0;
    return lexer->at[distance];
}

static bool is_at(const struct sql_lexer *lexer, const char *text)
{
    for (ptrdiff_t i = 0; text[i]; i++)
        if (peek(lexer, i) != text[i])
            return false;
    return true;
}

static bool is_one_of(char c, const char *set)
{
    return c && strchr(set, c);
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static bool is_high(char c)
{
    return (unsigned char)c >= 0x80;
}

static bool is_blank(char c)
{
    return c && ((unsigned char)c <= ' ' || c == 0x7f);
}

/* These bytes are blanks in some character sets, such as Latin-1 and CP850. */
static bool may_be_blank(char c)
{
    return is_one_of(c, "\xa0\xff");
}

/* Whether the byte at that distance may join with the next to form one character. */
static bool may_be_first_half(const struct sql_lexer *lexer, ptrdiff_t distance)
{
    return lexer->dialect->has_any_charset && is_high(peek(lexer, distance));
}

static bool is_in_word(char c)
{
    return is_letter(c) || is_digit(c) || c == '_' || c == '$' || is_high(c);
}

static enum sql_token_kind give_up(struct sql_lexer *lexer)
{
    lexer->is_lost = true;
    lexer->at = lexer->end;
    return SQL_LOST;
}

/* Moves past the next `closer`, and says whether there was one. */
static bool skip_past(struct sql_lexer *lexer, const char *closer, size_t size)
{
    const char *found = memmem(lexer->at, (size_t)(lexer->end - lexer->at), closer, size);
    if (found)
        lexer->at = found + size;
    else
        give_up(lexer);
    return found != NULL;
}

/*
 * Depending on its version, a server skips an executable comment or reads it as code, in which a
 * string or another comment can hide the end. This says whether both readings end at `end`.
 */
static bool ends_as_code_too(const char *inside, const char *end)
{
    char quote = 0;
    for (const char *c = inside; c < end; c++) {
        if (*c == '\\' || (*c == '`' && is_high(c[-1])) || memcmp(c, "/*", 2) == 0)
            return false;
        if (!quote && (!*c || is_one_of(*c, "#[$") || memcmp(c, "--", 2) == 0))
            return false;
        if (!quote && is_one_of(*c, "'\"`"))
            quote = *c;
        else if (*c == quote)
            quote = 0;
    }
    return !quote;
}

static void skip_flat_comment(struct sql_lexer *lexer)
{
    bool may_be_code = lexer->dialect->has_executable_comments &&
                       (is_at(lexer, "/*!") || is_at(lexer, "/*M!") || is_at(lexer, "/*+"));
    const char *inside = lexer->at += 2;
    if (skip_past(lexer, "*/", 2) && may_be_code && !ends_as_code_too(inside, lexer->at - 2))
        give_up(lexer);
}

static void skip_nested_comment(struct sql_lexer *lexer)
{
    for (int depth = 0; lexer->at < lexer->end;) {
        int change = is_at(lexer, "/*") - is_at(lexer, "*/");
        lexer->at += change ? 2 : 1;
        depth += change;
        if (depth == 0)
            return;
    }
    give_up(lexer);
}

static bool is_at_comment(const struct sql_lexer *lexer)
{
    if (is_at(lexer, "/*") || (lexer->dialect->has_hash_comments && is_at(lexer, "#")))
        return true;
    char next = peek(lexer, 2);
    return is_at(lexer, "--") &&
           (!lexer->dialect->needs_blank_after_dashes || !next || is_blank(next) || is_high(next));
}

static void skip_comment(struct sql_lexer *lexer)
{
    const struct sql_dialect *dialect = lexer->dialect;
    /* Which high bytes make -- a comment depends on the character set. */
    if (lexer->may_be_in_name ||
        (dialect->needs_blank_after_dashes && is_at(lexer, "--") && is_high(peek(lexer, 2))))
        give_up(lexer);
    else if (!is_at(lexer, "/*"))
        while (peek(lexer, 0) &&
               !is_one_of(*lexer->at, dialect->ends_comment_at_return ? "\n\r" : "\n"))
            lexer->at++;
    else if (dialect->has_nested_comments)
        skip_nested_comment(lexer);
    else
        skip_flat_comment(lexer);
}

/* Reads a string from its opening quote. */
static enum sql_token_kind read_string(struct sql_lexer *lexer, enum sql_escapes escapes)
{
    const char quote = *lexer->at++;
    while (!lexer->may_be_in_name) {
        if (!skip_past(lexer, &quote, 1)) {
            lexer->is_malformed |= !lexer->statement->is_cut;
            break;
        }
        ptrdiff_t backslashes = 0;
        while (escapes != ESCAPES_OFF && peek(lexer, -2 - backslashes) == '\\')
            backslashes++;
        if (backslashes && may_be_first_half(lexer, -2 - backslashes))
            break;
        if (backslashes % 2 && escapes == ESCAPES_UNKNOWN)
            break;
        if (backslashes % 2)
            continue;
        if (peek(lexer, 0) != quote)
            return SQL_STRING;
        lexer->at++;
    }
    give_up(lexer);
    return SQL_STRING;
}

static enum sql_token_kind read_plain_string(struct sql_lexer *lexer)
{
    /*
     * After a value, this may continue an E'' or X'' string, or its E may have been taken for the
     * end of a number. And "..." may be a name, in which backslashes are plain.
     */
    enum sql_escapes escapes = lexer->backslashes;
    bool follows_value = lexer->previous == SQL_STRING || lexer->previous == SQL_NUMBER ||
                         lexer->previous == SQL_PARAMETER;
    if ((lexer->dialect->has_escape_strings && follows_value) ||
        (*lexer->at == '"' && escapes == ESCAPES_ON))
        escapes = ESCAPES_UNKNOWN;
    return read_string(lexer, escapes);
}

static enum sql_token_kind read_quoted_name(struct sql_lexer *lexer)
{
    /* Like a backslash, a backquote may be the second half of a character. */
    const char quote = *lexer->at++;
    lexer->may_be_in_name |= quote == '`' && may_be_first_half(lexer, -2);
    if (lexer->may_be_in_name)
        return SQL_WORD;

    const char *inside = lexer->at;
    if (!skip_past(lexer, &quote, 1) || memchr(inside, 0, (size_t)(lexer->at - inside)))
        return give_up(lexer);
    lexer->may_be_in_name = quote == '`' && may_be_first_half(lexer, -2);
    return SQL_WORD;
}

/* Whether the digits at that distance begin a name, such as 2024_orders. */
static bool is_at_name_with_digits(const struct sql_lexer *lexer, ptrdiff_t start)
{
    ptrdiff_t i = start;
    while (is_digit(peek(lexer, i)) || peek(lexer, i) == '_')
        i++;
    char letter = peek(lexer, i);
    bool is_exponent = is_one_of(letter, "eE") && !is_letter(peek(lexer, i + 1));
    bool is_base = is_one_of(letter, "xXbBoO") && i == start + 1 && peek(lexer, start) == '0';
    return lexer->dialect->has_digits_first && is_letter(letter) && !is_exponent && !is_base;
}

static bool is_at_number(const struct sql_lexer *lexer)
{
    if (*lexer->at != '.')
        return is_digit(*lexer->at) && !is_at_name_with_digits(lexer, 0);
    char before = peek(lexer, -1);
    bool follows_name = is_in_word(before) && !may_be_blank(before);
    return is_digit(peek(lexer, 1)) && !(follows_name && is_at_name_with_digits(lexer, 1));
}

/* Takes any letters that touch the number with it, which covers every base and exponent. */
static enum sql_token_kind read_number(struct sql_lexer *lexer)
{
    for (;; lexer->at++) {
        char c = peek(lexer, 0);
        bool is_exponent_sign =
            is_one_of(c, "+-") && is_one_of(peek(lexer, -1), "eE") && is_digit(peek(lexer, 1));
        if (c == '$')
            give_up(lexer); /* It may begin a string, or be part of a name. */
        if (c == '$' || !(is_in_word(c) || c == '.' || is_exponent_sign))
            return SQL_NUMBER;
    }
}

/* Reads a keyword or a name, or a string if the word is its prefix. */
static enum sql_token_kind read_word(struct sql_lexer *lexer)
{
    const char *word = lexer->at++;
    for (char c; is_in_word(c = peek(lexer, 0)); lexer->at++)
        if (lexer->dialect->has_any_charset && may_be_blank(lexer->at[-1]) &&
            (is_digit(c) || c == '$'))
            break;

    bool is_one_letter = lexer->at == word + 1;
    if (!lexer->dialect->has_escape_strings) {
        bool is_prefix = (lexer->dialect->has_charset_prefixes && *word == '_') ||
                         (is_one_letter && is_one_of(*word, "nNxXbB"));
        return is_prefix && is_at(lexer, "'") ? read_plain_string(lexer) : SQL_WORD;
    }
    if (is_one_letter && is_one_of(*word, "uU") && is_at(lexer, "&'"))
        lexer->at++;
    else if (!is_one_letter || !is_one_of(*word, "eEnNxXbB") || !is_at(lexer, "'"))
        return SQL_WORD;
    if (is_one_of(*word, "nN"))
        return read_string(lexer, lexer->backslashes);
    return read_string(lexer, is_one_of(*word, "eE") ? ESCAPES_ON : ESCAPES_OFF);
}

static enum sql_token_kind read_dollar(struct sql_lexer *lexer)
{
    bool has_strings = lexer->dialect->has_dollar_strings;
    if (has_strings && is_digit(peek(lexer, 1))) {
        do
            lexer->at++;
        while (is_digit(peek(lexer, 0)));
        return is_in_word(peek(lexer, 0)) ? read_number(lexer) : SQL_PARAMETER;
    }

    ptrdiff_t length = 1;
    for (char c; (c = peek(lexer, length)) && c != '$'; length++) {
        bool may_be_second_half = c >= '@' && may_be_first_half(lexer, length - 1);
        if (!is_in_word(c) && !may_be_second_half)
            break;
    }
    bool is_cut = lexer->at + length == lexer->end && lexer->statement->is_cut;
    if (peek(lexer, length) != '$')
        return !has_strings && !is_cut ? read_word(lexer) : give_up(lexer);

    const char *tag = lexer->at;
    lexer->at += length + 1;
    if (has_strings)
        skip_past(lexer, tag, (size_t)length + 1);
    else
        give_up(lexer); /* It is a name, or a string in a later version of the same server. */
    return SQL_STRING;
}

static enum sql_token_kind read_token(struct sql_lexer *lexer)
{
    char c = peek(lexer, 0);
    if (!c) {
        bool goes_on = lexer->is_lost || (lexer->at == lexer->end && lexer->statement->is_cut);
        return goes_on ? SQL_LOST : SQL_END;
    }
    if (c == '\'' || (c == '"' && lexer->dialect->has_backquotes))
        return read_plain_string(lexer);
    if (c == (lexer->dialect->has_backquotes ? '`' : '"'))
        return read_quoted_name(lexer);
    if (c == '$')
        return read_dollar(lexer);
    if (is_at_number(lexer))
        return read_number(lexer);
    if (is_in_word(c))
        return read_word(lexer);

    lexer->may_be_in_name |= c == '[' && lexer->dialect->may_have_brackets;
    /* No server accepts an escape outside quotes, unless the backslash is half of a character. */
    lexer->is_malformed |= c == '\\' && !lexer->may_be_in_name && !may_be_first_half(lexer, -1) &&
                           is_one_of(peek(lexer, 1), "'\"\\");
    lexer->at++;
    return c == '?' ? SQL_PARAMETER : SQL_SYMBOL;
}

/* Whether the server would surely refuse the statement, if it read backslashes in that way. */
static bool is_malformed_with(struct sql_lexer lexer, enum sql_escapes backslashes)
{
    lexer.backslashes = backslashes;
    do
        sql_lexer_next(&lexer);
    while (!lexer.is_malformed && lexer.previous != SQL_END && lexer.previous != SQL_LOST);
    return lexer.is_malformed;
}

/*
 * A session's setting may not be the one that its statement was parsed with: a stored routine has
 * its own, and a statement can change it. But a statement that has got so far is well formed. So
 * the setting is believed only if the text is well formed with it, and malformed with the other.
 */
static bool is_setting_proven(const struct sql_lexer *lexer)
{
    enum sql_escapes setting = lexer->statement->backslashes;
    return setting != ESCAPES_UNKNOWN &&
           memchr(lexer->at, '\\', (size_t)(lexer->end - lexer->at)) &&
           is_malformed_with(*lexer, setting == ESCAPES_ON ? ESCAPES_OFF : ESCAPES_ON) &&
           !is_malformed_with(*lexer, setting);
}

struct sql_lexer sql_lexer_start(const struct statement *statement)
{
    struct sql_lexer lexer = {statement, statement->dialect, statement->bytes,
                              .end = statement->bytes + statement->size};
    if (is_setting_proven(&lexer))
        lexer.backslashes = statement->backslashes;
    return lexer;
}

struct sql_token sql_lexer_next(struct sql_lexer *lexer)
{
    const char *start = lexer->at;
    for (;;) {
        if (is_blank(peek(lexer, 0)))
            lexer->at++;
        else if (is_at_comment(lexer))
            skip_comment(lexer);
        else
            break;
    }

    struct sql_token token = {.bytes = lexer->at, .follows_blank = lexer->at != start};
    token.kind = read_token(lexer);
    token.size = (size_t)(lexer->at - token.bytes);
    /* A token that touches the end of a cut text may be the start of another, as - is of --. */
    bool is_literal = token.kind == SQL_STRING || token.kind == SQL_NUMBER;
    if (lexer->at == lexer->end && lexer->statement->is_cut && !is_literal)
        token.kind = SQL_LOST;
    lexer->previous = token.kind;
    return token;
}
