#include "cli/option_table.h"

#include "symbol/names.h"
#include "util/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SEPARATORS ", \t\r\n"

static char *add_ids(pid_list *ids, const char *value, const char *kind)
{
    AUTO_FREE char *copy = xstrdup(value);
    char *rest, *word = strtok_r(copy, SEPARATORS, &rest);
    if (!word)
        return xasprintf("no %s id was given; did pidof or pgrep find nothing?", kind);
    for (; word; word = strtok_r(NULL, SEPARATORS, &rest)) {
        uint64_t id;
        int error = parse_count(word, INT_MAX, &id);
        if (error == -ERANGE)
            return xasprintf("%s is too large for a %s id", word, kind);
        if (error || id == 0)
            return xasprintf("'%s' is not a %s id", word, kind);
        VEC_PUSH(*ids, (pid_t)id);
    }
    return NULL;
}

static char *read_count(const char *value, uint64_t *count)
{
    int error = parse_count(value, UINT32_MAX, count);
    if (error == -ERANGE)
        return xasprintf("%s is too large; the most is %u", value, UINT32_MAX);
    return error ? xasprintf("'%s' is not a whole number of 0 or more", value) : NULL;
}

static char *read_time(const char *value, int64_t *time)
{
    switch (parse_time(value, time)) {
    case 0:
        return NULL;
    case -EILSEQ:
        return xasprintf("'%s' has a decimal comma; write a point, as in 0.5", value);
    case -ERANGE:
        return xasprintf("%s is out of range, which is 1 ns to %d days", value, PARSE_MOST_DAYS);
    default:
        return xasprintf("'%s' is not a time; give seconds (0.5), or a unit of us ms s m h d",
                         value);
    }
}

static char *read_choice(const char *value, const char *const *names, size_t count, size_t *choice)
{
    AUTO_FREE struct text list = {0};
    for (*choice = 0; *choice < count; ++*choice) {
        if (strcmp(value, names[*choice]) == 0)
            return NULL;
        text_printf(&list, "%s%s", *choice ? ", " : "", names[*choice]);
    }
    return xasprintf("'%s' is unknown; choose from %s", value, list.data);
}

/* Calls `take` for each word of a list with commas. */
static char *read_choices(struct options *options, const char *value, const char *const *names,
                          size_t count, void (*take)(struct view *view, size_t choice))
{
    AUTO_FREE char *copy = xstrdup(value);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));) {
        size_t choice;
        char *problem = read_choice(word + strspn(word, " "), names, count, &choice);
        if (problem)
            return problem;
        take(&options->view, choice);
    }
    return NULL;
}

static char *read_pattern(struct options *options, const char *value, int which)
{
    if (options->patterns[which])
        return xstrdup("given twice; join the patterns with |");
    regex_t *pattern = xmalloc(sizeof(*pattern));
    int error = regcomp(pattern, value, REG_EXTENDED | REG_NOSUB);
    if (!error) {
        options->patterns[which] = pattern;
        return NULL;
    }
    char reason[128];
    regerror(error, pattern, reason, sizeof(reason));
    free(pattern);
    return xasprintf("'%s' is not a valid regex: %s", value, reason);
}

#define OPTION(name) static char *name(struct options *options, const char *value)
#define FLAG(name, assignment)                                                                     \
    OPTION(name)                                                                                   \
    {                                                                                              \
        (void)value;                                                                               \
        options->assignment;                                                                       \
        return NULL;                                                                               \
    }

FLAG(set_children, sample.children = true)
FLAG(set_no_jitter, sample.no_jitter = true)
FLAG(set_debuginfod, sample.debug.debuginfod = true)
FLAG(set_source, view.source = true)
FLAG(set_invert, view.invert = true)
FLAG(set_verbose, verbose = true)
FLAG(set_quiet, quiet = true)
FLAG(set_help, action = ACTION_HELP)
FLAG(set_version, action = ACTION_VERSION)

OPTION(add_pids)
{
    return add_ids(&options->sample.pids, value, "process");
}

OPTION(add_tids)
{
    return add_ids(&options->sample.tids, value, "thread");
}

OPTION(add_binary)
{
    if (!*value)
        return xstrdup("the name is empty");
    VEC_PUSH(options->sample.binaries, value);
    return NULL;
}

OPTION(set_rounds)
{
    options->has_rounds = true;
    return read_count(value, &options->sample.rounds);
}

OPTION(set_interval)
{
    options->has_interval = true;
    return read_time(value, &options->sample.interval);
}

OPTION(set_duration)
{
    char *problem = read_time(value, &options->sample.duration);
    return problem || options->sample.duration ? problem : xstrdup("the duration must be above 0");
}

OPTION(set_stop)
{
    static const char *const names[] = {
        [STOP_RUNNING] = "running", [STOP_EACH] = "each", [STOP_NONE] = "none"};
    size_t choice;
    char *problem = read_choice(value, names, COUNT_OF(names), &choice);
    options->sample.stop = (enum stop_policy)choice;
    return problem;
}

OPTION(add_debug_folder)
{
    struct stat info;
    int error = stat(value, &info) < 0 ? errno : S_ISDIR(info.st_mode) ? 0 : ENOTDIR;
    if (error)
        return xasprintf("%s: %s", value, strerror(error));
    VEC_PUSH(options->sample.debug.folders, value);
    return NULL;
}

OPTION(set_thread)
{
    return read_pattern(options, value, PATTERN_THREAD);
}

OPTION(set_focus)
{
    return read_pattern(options, value, PATTERN_FOCUS);
}

OPTION(set_ignore)
{
    return read_pattern(options, value, PATTERN_IGNORE);
}

OPTION(set_root)
{
    return read_pattern(options, value, PATTERN_ROOT);
}

static void take_state(struct view *view, size_t choice)
{
    view->states |= 1U << (STATE_RUNNING + choice);
}

OPTION(add_states)
{
    return read_choices(options, value, state_names + STATE_RUNNING, STATE_COUNT - STATE_RUNNING,
                        take_state);
}

static void take_key(struct view *view, size_t choice)
{
    if (!view_groups_by(view, (enum view_key)choice))
        view->by[view->by_count++] = (enum view_key)choice;
}

OPTION(add_keys)
{
    return read_choices(options, value, view_key_names, BY_COUNT, take_key);
}

OPTION(set_depth)
{
    return read_count(value, &options->view.depth);
}

OPTION(set_least_share)
{
    if (parse_percent(value, &options->least_share))
        return NULL;
    return xasprintf("'%s' is not a percentage from 0 to 100, such as 0.5", value);
}

OPTION(set_names)
{
    static const char *const names[] = {"short", "full", "raw"};
    size_t choice;
    char *problem = read_choice(value, names, COUNT_OF(names), &choice);
    options->view.rename = choice == 0 ? name_short : choice == 1 ? name_full : NULL;
    return problem;
}

OPTION(set_format)
{
    options->format = format_named(value);
    if (options->format)
        return NULL;
    AUTO_FREE struct text list = {0};
    for (const struct format *format = formats; format->name; format++)
        text_printf(&list, "%s%s", format == formats ? "" : ", ", format->name);
    return xasprintf("unknown format '%s'; choose from %s", value, list.data);
}

OPTION(add_output)
{
    if (!*value)
        return xstrdup("the file name is empty");
    VEC_PUSH(options->outputs, (struct output){.path = value});
    return NULL;
}

const struct option_spec option_specs[] = {
    {"Targets", 'p', "pid", NULL, "PID...", "these processes, as in -p $(pidof mysqld)", add_pids},
    {NULL, 'b', "binary", NULL, "NAME", "every process of that name", add_binary},
    {NULL, 0, "children", NULL, NULL, "their descendants too, even those born later", set_children},
    {NULL, 't', "tids", NULL, "LIST", "only these thread ids", add_tids},

    {"Sampling", 'n', "samples", "iterations", "N", "take N rounds (default 1; 0 for no limit)",
     set_rounds},
    {NULL, 'i', "interval", NULL, "TIME", "between rounds: 0.5, 10ms, 1m (default 0.1)",
     set_interval},
    {NULL, 'd', "duration", NULL, "TIME", "stop after this long", set_duration},
    {NULL, 0, "no-jitter", NULL, NULL, "on the tick, not at random within the interval",
     set_no_jitter},
    {NULL, 0, "stop", NULL, "WHO", "whom to pause: running (default), each, none", set_stop},

    {NULL, 0, "debug-dir", NULL, "DIR", "look for debug files here too", add_debug_folder},
    {NULL, 0, "debuginfod", NULL, NULL, "download debug files from $DEBUGINFOD_URLS",
     set_debuginfod},

    {"Views", 's', "source", NULL, NULL, "show files, lines and inlined functions", set_source},
    {NULL, 0, "names", NULL, "STYLE", "short (default), full, raw", set_names},
    {NULL, 0, "thread", NULL, "REGEX", "only threads with a matching name", set_thread},
    {NULL, 0, "state", NULL, "LIST", "only running, sleeping, disk, stopped", add_states},
    {NULL, 0, "focus", NULL, "REGEX", "keep stacks with a matching frame", set_focus},
    {NULL, 0, "ignore", NULL, "REGEX", "drop stacks with a matching frame", set_ignore},
    {NULL, 0, "root", NULL, "REGEX", "keep what lies under the outermost match", set_root},
    {NULL, 'l', "depth", "lines", "N", "only the N innermost frames", set_depth},
    {NULL, 0, "by", NULL, "LIST", "group by process, thread, name, state, syscall", add_keys},
    {NULL, 0, "min", NULL, "PERCENT", "in trees and graphs, hide nodes below this share",
     set_least_share},
    {NULL, 0, "invert", NULL, NULL, "in trees and graphs, put callers under callees", set_invert},

    {"Output", 'f', "format", NULL, "FORMAT", "one of those below (default text)", set_format},
    {NULL, 'o', "output", NULL, "FILE", "write here (repeatable); the extension sets the format",
     add_output},
    {NULL, 'v', "verbose", NULL, NULL, "print the summary even without a terminal", set_verbose},
    {NULL, 'q', "quiet", NULL, NULL, "print errors only", set_quiet},
    {NULL, 'h', "help", NULL, NULL, "show this help", set_help},
    {NULL, 'V', "version", NULL, NULL, "show the version and the optional libraries", set_version},
    {0},
};

bool option_applies(const struct option_spec *spec, enum command command)
{
    while (!spec->heading)
        spec--;
    return command == COMMAND_RECORD || strcmp(spec->heading, "Views") == 0 ||
           strcmp(spec->heading, "Output") == 0;
}
