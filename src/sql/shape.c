#include "sql/shape.h"

#include "sql/lexer.h"

#include <strings.h>

/* Where the statement is in a list of values, of which only the first is shown. */
struct list {
    enum { NO_LIST, VALUE_LIST, ROW_LIST } kind; /* IN (1, 2), or VALUES (1), (2) */
    int depth;                                   /* of the brackets opened inside it */
    bool is_past_first;
};

static bool is_symbol(const struct sql_token *token, const char *symbols)
{
    return token->kind == SQL_SYMBOL && strchr(symbols, *token->bytes);
}

static bool is_word(const struct sql_token *token, const char *word)
{
    return token->kind == SQL_WORD && token->size == strlen(word) &&
           strncasecmp(token->bytes, word, token->size) == 0;
}

static bool is_literal(const struct sql_token *token)
{
    return token->kind == SQL_STRING || token->kind == SQL_NUMBER;
}

static bool is_last(const struct sql_token *token)
{
    return token->kind == SQL_END || token->kind == SQL_LOST;
}

/* Whether a sign after this token belongs to a number, and is not a sum or a difference. */
static bool expects_value(const struct sql_token *token)
{
    static const char *const keywords[] = {
        "AND",      "BETWEEN", "BY",    "CASE", "DEFAULT", "DIV",    "ELSE", "HAVING",
        "INTERVAL", "LIKE",    "LIMIT", "MOD",  "NOT",     "OFFSET", "ON",   "OR",
        "RETURN",   "SELECT",  "THEN",  "TO",   "WHEN",    "WHERE",  "XOR"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (is_word(token, keywords[i]))
            return true;
    return token->kind == SQL_SYMBOL && !is_symbol(token, ")]}");
}

static bool may_begin_row(const struct sql_token *token)
{
    return is_symbol(token, "(") || is_word(token, "ROW") || token->kind == SQL_LOST;
}

/* The list that begins with `next`, if any. */
static struct list list_after(const struct sql_token *previous, const struct sql_token *token,
                              const struct sql_token *next)
{
    if ((is_word(token, "VALUES") || is_word(token, "VALUE")) && may_begin_row(next))
        return (struct list){.kind = ROW_LIST};
    bool opens = (is_symbol(token, "(") && is_word(previous, "IN")) ||
                 (is_symbol(token, "[") && is_word(previous, "ARRAY"));
    bool is_value = is_literal(next) || next->kind == SQL_PARAMETER || is_symbol(next, "(+-");
    return (struct list){.kind = opens && is_value ? VALUE_LIST : NO_LIST};
}

/* Steps over a token of the list, or ends the list if the token is not part of it. */
static void follow_list(struct list *list, const struct sql_token *token,
                        const struct sql_token *next)
{
    bool is_comma = list->depth == 0 && is_symbol(token, ",");
    bool ends_rows = list->depth == 0 && !may_begin_row(is_comma ? next : token);
    list->depth += is_symbol(token, "([") - is_symbol(token, ")]");
    list->is_past_first |= is_comma;
    if (list->depth < 0 || (list->kind == ROW_LIST && ends_rows))
        *list = (struct list){0};
}

/* Where a statement is in the settings of SET, ALTER ... SET or CREATE ... WITH. There a bare word
 * is a value. */
struct settings {
    enum { AT_START, IN_DEFINITION, IN_SETTINGS, ELSEWHERE } place;
    int depth, settings_depth; /* of brackets */
    bool is_in_values;
};

/* Steps over a token, and returns whether it is a value. */
static bool follow_settings(struct settings *at, const struct sql_token *previous,
                            const struct sql_token *token, const struct sql_token *next)
{
    at->depth += is_symbol(token, "(") - is_symbol(token, ")");
    if (is_symbol(token, ";")) {
        *at = (struct settings){0};
    } else if (at->place == AT_START) {
        at->place = is_word(token, "SET")                                 ? IN_SETTINGS
                    : is_word(token, "ALTER") || is_word(token, "CREATE") ? IN_DEFINITION
                                                                          : ELSEWHERE;
    } else if (at->place == IN_DEFINITION) {
        bool opens = (is_word(token, "WITH") || is_word(token, "SET")) && is_symbol(next, "(");
        at->place = opens || is_word(token, "SET") ? IN_SETTINGS
                    : is_word(token, "UPDATE")     ? ELSEWHERE
                                                   : IN_DEFINITION;
        at->settings_depth = at->depth + opens;
    } else if (at->place == IN_SETTINGS &&
               (at->depth < at->settings_depth || is_word(token, "FOR") || is_word(token, "AS"))) {
        at->place = ELSEWHERE;
    }
    if (at->place != IN_SETTINGS || at->depth != at->settings_depth)
        return false;
    bool follows_name = is_symbol(previous, "=") || is_word(previous, "TO") ||
                        is_word(previous, "ZONE") || is_word(previous, "NAMES"),
         is_value = follows_name || (at->is_in_values && is_symbol(previous, ",") &&
                                     next->kind != SQL_WORD && !is_symbol(next, "=:."));
    at->is_in_values |= follows_name;
    return is_value && token->kind == SQL_WORD && !is_symbol(next, "(") &&
           !is_word(token, "DEFAULT") && !is_word(token, "CASE");
}

static void add_token(const struct sql_token *token, bool is_first, struct text *shape)
{
    if (token->follows_blank && !is_first)
        text_add_char(shape, ' ');
    if (is_literal(token))
        text_add_char(shape, '?');
    else
        text_append(shape, token->bytes, token->size);
}

void statement_shape(const struct statement *statement, struct text *shape)
{
    const size_t start = shape->length;
    struct sql_lexer lexer = sql_lexer_start(statement);
    struct sql_token previous = {0}, token = sql_lexer_next(&lexer), next;
    struct list list = {0};
    struct settings settings = {0};

    text_add(shape, "");
    for (; !is_last(&token); previous = token, token = next) {
        next = sql_lexer_next(&lexer);
        if (is_symbol(&token, "+-") && next.kind == SQL_NUMBER && expects_value(&previous)) {
            token.kind = SQL_NUMBER;
            next = sql_lexer_next(&lexer);
        }
        while (token.kind == SQL_STRING && next.kind == SQL_STRING)
            next = sql_lexer_next(&lexer);

        if (follow_settings(&settings, &previous, &token, &next))
            token.kind = SQL_STRING;

        bool was_past_first = list.is_past_first;
        if (list.kind != NO_LIST)
            follow_list(&list, &token, &next);
        if (list.kind == NO_LIST)
            list = list_after(&previous, &token, &next);

        if (!list.is_past_first)
            add_token(&token, shape->length == start, shape);
        else if (!was_past_first)
            text_add(shape, ", ...");
    }
    if (token.kind == SQL_LOST && !list.is_past_first)
        text_add(shape, shape->length == start ? "..." : " ...");
}
