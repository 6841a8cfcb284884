#include "util/brackets.h"

#include "util/text.h"

/* operator<, operator<<, operator<=>, operator-> and their kin. */
static bool in_operator_name(const char *start, const char *at)
{
    const char *symbol = at;
    while (symbol > start && at - symbol < 2 && strchr("<>=-", symbol[-1]))
        symbol--;
    return symbol - start >= 8 && starts_with(symbol - 8, "operator") &&
           !(*at == '<' && at > symbol && *symbol != '<');
}

size_t bracket_group_length(const char *start, const char *at)
{
    static const char openers[] = "([{<", closers[] = ")]}>";
    char expected[256];
    size_t depth = 0;
    for (const char *c = at; *c && (depth || c == at); c++) {
        if ((*c == '<' || *c == '>') && (in_operator_name(start, c) || (c > start && c[-1] == '-')))
            continue;
        const char *opener = strchr(openers, *c);
        if (opener) {
            if (depth == sizeof(expected))
                return 0;
            expected[depth++] = closers[opener - openers];
        } else if (depth && *c == expected[depth - 1]) {
            if (--depth == 0)
                return (size_t)(c - at) + 1;
        } else if (*c != '>' && strchr(closers, *c)) {
            return 0;
        }
    }
    return 0;
}
