#include "read/pattern.h"

#include "read/syntax.h"

#include <ctype.h>

static bool is_wildcard(const char *pattern)
{
    return *pattern == '*' || (*pattern == '%' && strchr("nmftrNMFT", pattern[1]));
}

static bool scan_field(char letter, const char **cursor, struct fields *fields)
{
    bool is_hex = letter == 'x' || (letter == 'i' && starts_with(*cursor, "0x"));
    return !is_blank(**cursor) && scan_number(cursor, is_hex ? 16 : 10,
                                              letter == 'x'   ? &fields->frame.address
                                              : letter == 'l' ? &fields->frame.line
                                              : letter == 'c' ? &fields->count
                                                              : &fields->number);
}

/* Matches the pattern up to its next wildcard or its end, and if it can, moves both past that. */
static bool scan_part(const char **pattern, const char **line, struct fields *fields)
{
    const char *p = *pattern, *s = *line;
    for (; *p && !is_wildcard(p); p++) {
        if (*p == ' ' && is_blank(*s))
            s = p[1] == ' ' ? s + 1 : skip_blanks(s);
        else if (*p == '%' && isalpha((unsigned char)*++p) ? !scan_field(*p, &s, fields)
                                                           : *s++ != *p)
            return false;
    }
    if (!*p && *s)
        return false;
    *pattern = p;
    *line = s;
    return true;
}

/* Matches a wildcard and the part after it, and moves both past those. */
static bool scan_wildcard(const char **pattern, const char **line, struct fields *fields)
{
    int letter = **pattern == '%' ? (*pattern)[1] : '*', kind = tolower(letter);
    const char *start = *line, *next = *pattern + (letter == '*' ? 1 : 2);
    if (kind == 'r') {
        fields->rest = start;
        *pattern = next;
        return true;
    }
    bool is_longest = isupper(letter) || !*next;
    for (const char *end = start + (is_longest ? strlen(start) : 0);; end += is_longest ? -1 : 1) {
        /* To try from each blank of a long run would take quadratic time. */
        bool may_fit = *next == ' ' ? is_blank(*end) && (end == start || !is_blank(end[-1]))
                                    : *next == *end || *next == '%';
        *line = end;
        if (may_fit && scan_part(&next, line, fields)) {
            struct span *kept = kind == 'n'   ? &fields->frame.name
                                : kind == 'm' ? &fields->frame.module
                                : kind == 'f' ? &fields->frame.file
                                : kind == 't' ? &fields->text
                                              : &(struct span){0};
            *kept = SPAN(start, end);
            *pattern = next;
            return true;
        }
        if (is_longest ? end == start : !*end)
            return false;
    }
}

bool pattern_scan(const char *pattern, const char *line, struct fields *fields)
{
    bool matches = scan_part(&pattern, &line, fields);
    while (matches && *pattern)
        matches = scan_wildcard(&pattern, &line, fields);
    return matches;
}

bool pattern_matches(const char *pattern, const char *line)
{
    return pattern_scan(pattern, line, &(struct fields){0});
}

bool pattern_matches_any(const char *const *patterns, const char *line)
{
    for (; *patterns; patterns++)
        if (pattern_matches(*patterns, line))
            return true;
    return false;
}
