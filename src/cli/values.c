#include "cli/values.h"

#include "util/parse.h"
#include "util/text.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SEPARATORS ", \t\r\n"
enum { LONGEST_LABEL = 255 };

bool value_add_ids(pid_list *ids, const char *value, const char *kind, struct error *error)
{
    AUTO_FREE char *copy = xstrdup(value);
    char *rest, *word = strtok_r(copy, SEPARATORS, &rest);
    if (!word)
        return fail_usage(error, "no %s id was given; did pidof or pgrep find nothing?", kind);
    for (; word; word = strtok_r(NULL, SEPARATORS, &rest)) {
        uint64_t id;
        int cause = parse_count(word, INT_MAX, &id);
        if (cause == -ERANGE)
            return fail_usage(error, "%s is too large for a %s id", word, kind);
        if (cause || id == 0)
            return fail_usage(error, "'%s' is not a %s id", word, kind);
        VEC_PUSH(*ids, (pid_t)id);
    }
    return true;
}

bool value_count(const char *value, uint64_t *count, struct error *error)
{
    int cause = parse_count(value, UINT32_MAX, count);
    if (cause == -ERANGE)
        return fail_usage(error, "%s is too large; the most is %u", value, UINT32_MAX);
    return !cause || fail_usage(error, "'%s' is not a whole number of 0 or more", value);
}

bool value_time(const char *value, int64_t *time, struct error *error)
{
    switch (parse_time(value, time)) {
    case 0:
        return true;
    case -EILSEQ:
        return fail_usage(error, "'%s' has a decimal comma; write a point, as in 0.5", value);
    case -ERANGE:
        return fail_usage(error, "%s is out of range, which is 1 ns to %d days", value,
                          PARSE_MOST_DAYS);
    default:
        return fail_usage(
            error, "'%s' is not a time; give seconds (0.5), or a unit of us ms s m h d", value);
    }
}

bool value_span(const char *value, int64_t *time, struct error *error)
{
    return value_time(value, time, error) &&
           (*time || fail_usage(error, "the time must be above 0"));
}

bool value_choice(const char *value, const char *const *names, size_t count, size_t *choice,
                  struct error *error)
{
    AUTO_FREE struct text list = {0};
    for (*choice = 0; *choice < count; ++*choice) {
        if (strcmp(value, names[*choice]) == 0)
            return true;
        text_printf(&list, "%s%s", *choice ? ", " : "", names[*choice]);
    }
    return fail_usage(error, "'%s' is unknown; choose from %s", value, list.data);
}

bool value_is_folder(const char *value, struct error *error)
{
    struct stat info;
    int cause = stat(value, &info) < 0 ? errno : S_ISDIR(info.st_mode) ? 0 : ENOTDIR;
    return !cause || fail_usage(error, "%s: %s", value, strerror(cause));
}

bool value_name(const char *value, const char **name, struct error *error)
{
    *name = value;
    if (strlen(value) > LONGEST_LABEL)
        return fail_usage(error, "it is longer than the limit of %d bytes", LONGEST_LABEL);
    return *value || fail_usage(error, "it is empty");
}
