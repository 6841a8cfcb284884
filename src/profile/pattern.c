#include "profile/pattern.h"

#include <string.h>

static bool name_matches(const char *pattern, const char *end, const char *name)
{
    for (; pattern < end && *pattern != '*'; pattern++, name++)
        if (*pattern != *name)
            return false;
    if (end - pattern <= 1)
        return pattern < end || !*name;
    for (; *name; name++)
        if (*name == pattern[1] && name_matches(pattern + 1, end, name))
            return true;
    return false;
}

static bool frame_matches(const char *pattern, const char *end, const char *name)
{
    for (const char *bar; pattern < end; pattern = bar + 1) {
        bar = memchr(pattern, '|', (size_t)(end - pattern));
        bar = bar ? bar : end;
        if (name_matches(pattern, bar, name))
            return true;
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
        /* If the rest of a << is not found beyond this frame, it is beyond no later one. */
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
