#include "activity/pattern.h"

#include <string.h>

static bool frame_matches(const char *pattern, const char *end, const char *name)
{
    while (pattern < end) {
        const char *bar = memchr(pattern, '|', (size_t)(end - pattern));
        size_t length = (size_t)((bar ? bar : end) - pattern);
        bool is_open = pattern[length - 1] == '*';
        if (*pattern == *name && strncmp(pattern, name, length - is_open) == 0 &&
            (is_open || !name[length]))
            return true;
        pattern += length + 1;
    }
    return false;
}

bool pattern_matches_name(const char *pattern, const char *name)
{
    return frame_matches(pattern, pattern + strlen(pattern), name);
}

/* The pattern's first frame must be among the first `reach` names. */
static bool matches_from(const char *pattern, const char *const *names, size_t count, size_t reach)
{
    const char *link = strstr(pattern, " <"), *end = link ? link : pattern + strlen(pattern);
    for (size_t i = 0; i < count && i < reach; i++) {
        if (!frame_matches(pattern, end, names[i]))
            continue;
        if (!link)
            return true;
        /* If what lies anywhere further out is not found from here, it never will be. */
        if (link[2] == '<')
            return matches_from(link + strlen(" << "), names + i + 1, count - i - 1, count);
        if (matches_from(link + strlen(" < "), names + i + 1, count - i - 1, 1))
            return true;
    }
    return false;
}

bool pattern_matches_stack(const char *pattern, const char *const *names, size_t count)
{
    return matches_from(pattern, names, count, count);
}
