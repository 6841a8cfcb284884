#include "cli/option_table.h"

#include "capture/ptrace/stop_policy.h"
#include "cli/values.h"
#include "fleet/address.h"
#include "symbol/names.h"
#include "util/clock.h"
#include "util/parse.h"
#include "util/regex.h"

#include <stdlib.h>

/* Calls `take` for each word of a list with commas. */
static bool read_choices(struct options *options, const char *value, const char *const *names,
                         size_t count, void (*take)(struct view *view, size_t choice),
                         struct error *error)
{
    AUTO_FREE char *copy = xstrdup(value);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));) {
        size_t choice;
        bool good = value_choice(word + strspn(word, " "), names, count, &choice, error);
        if (!good)
            return false;
        take(&options->outputs.view, choice);
    }
    return true;
}

static bool read_pattern(struct options *options, const char *value, int which, struct error *error)
{
    if (options->patterns[which])
        return fail_usage(error, "given twice; join the patterns with |");
    options->patterns[which] = regex_create(value, error);
    return options->patterns[which] != NULL;
}

#define OPTION(name)                                                                               \
    static bool name(struct options *options, const char *value, struct error *error)
#define FLAG(name, assignment)                                                                     \
    OPTION(name)                                                                                   \
    {                                                                                              \
        (void)value, (void)error;                                                                  \
        options->assignment;                                                                       \
        return true;                                                                               \
    }

FLAG(set_children, sample.capture.processes.children = true)
FLAG(set_no_jitter, sample.no_jitter = true)
FLAG(set_debuginfod, sample.debug.debuginfod = true)
FLAG(set_source, outputs.view.lines = true)
FLAG(set_kernel, outputs.view.kernel = true)
FLAG(set_active, only_active = true)
FLAG(set_invert, outputs.view.invert = true)
FLAG(set_timeline, outputs.save.timeline = true)
FLAG(set_verbose, verbose = true)
FLAG(set_quiet, quiet = true)
FLAG(set_help, action = ACTION_HELP)
FLAG(set_version, action = ACTION_VERSION)

OPTION(add_pids)
{
    return value_add_ids(&options->sample.capture.processes.pids, value, "process", error);
}

OPTION(add_tids)
{
    return value_add_ids(&options->sample.capture.tids, value, "thread", error);
}

OPTION(add_binary)
{
    if (!*value)
        return fail_usage(error, "the name is empty");
    VEC_PUSH(options->sample.capture.processes.binaries, value);
    return true;
}

OPTION(set_rounds)
{
    options->has_rounds = true;
    return value_count(value, &options->sample.rounds, error);
}

OPTION(set_interval)
{
    options->has_interval = true;
    return value_time(value, &options->sample.interval, error);
}

OPTION(set_duration)
{
    return value_span(value, &options->sample.duration, error);
}

OPTION(set_stop)
{
    size_t choice;
    bool good = value_choice(value, stop_policy_names, COUNT_OF(stop_policy_names), &choice, error);
    options->has_stop = true;
    options->sample.capture.stop = (enum stop_policy)choice;
    return good;
}

OPTION(set_capture)
{
    static const char *const names[] = {
        [CHOOSE_PTRACE] = "ptrace", [CHOOSE_BPF] = "bpf", [CHOOSE_AUTO] = "auto"};
    size_t choice;
    bool good = value_choice(value, names, COUNT_OF(names), &choice, error);
    options->has_capture = true;
    options->sample.capture.choice = (enum capture_choice)choice;
    return good;
}

OPTION(add_debug_folder)
{
    VEC_PUSH(options->sample.debug.folders, value);
    return value_is_folder(value, error);
}

OPTION(set_sysroot)
{
    options->sysroot = value;
    return value_is_folder(value, error);
}

OPTION(set_event)
{
    options->event = value;
    return *value || fail_usage(error, "it is empty");
}

OPTION(set_weight)
{
    static const char *const names[] = {"count", "period"};
    size_t choice;
    bool good = value_choice(value, names, COUNT_OF(names), &choice, error);
    options->weighs_by_period = choice == 1;
    return good;
}

OPTION(set_saved_samples)
{
    options->saved_samples = value;
    return *value || fail_usage(error, "the file name is empty");
}

OPTION(set_thread)
{
    return read_pattern(options, value, PATTERN_THREAD, error);
}

OPTION(set_focus)
{
    return read_pattern(options, value, PATTERN_FOCUS, error);
}

OPTION(set_ignore)
{
    return read_pattern(options, value, PATTERN_IGNORE, error);
}

OPTION(set_root)
{
    return read_pattern(options, value, PATTERN_ROOT, error);
}

static void take_state(struct view *view, size_t choice)
{
    view->states |= 1U << (STATE_RUNNING + choice);
}

OPTION(add_states)
{
    return read_choices(options, value, state_names + STATE_RUNNING, STATE_COUNT - STATE_RUNNING,
                        take_state, error);
}

static void take_activity(struct view *view, size_t choice)
{
    view->activities |= activity_bits(ACTIVITY_CPU + choice);
}

OPTION(add_activities)
{
    return read_choices(options, value, activity_names + ACTIVITY_CPU,
                        ACTIVITY_COUNT - ACTIVITY_CPU, take_activity, error);
}

OPTION(set_queries)
{
    static const char *const names[] = {
        [STATEMENTS_NONE] = "none", [STATEMENTS_SHAPE] = "shape", [STATEMENTS_FULL] = "full"};
    size_t choice = STATEMENTS_SHAPE;
    bool good = !*value || value_choice(value, names, COUNT_OF(names), &choice, error);
    options->sample.capture.statements = (enum statement_detail)choice;
    options->has_queries = true;
    return good;
}

static void take_key(struct view *view, size_t choice)
{
    if (!view_groups_by(view, (enum view_key)choice))
        view->by[view->by_count++] = (enum view_key)choice;
}

OPTION(add_keys)
{
    return read_choices(options, value, view_key_names, BY_COUNT, take_key, error);
}

OPTION(set_depth)
{
    return value_count(value, &options->outputs.view.depth, error);
}

OPTION(set_least_share)
{
    if (parse_percent(value, &options->outputs.least_share) && options->outputs.least_share <= 100)
        return true;
    return fail_usage(error, "'%s' is not a percentage from 0 to 100, such as 0.5", value);
}

OPTION(set_names)
{
    static const char *const names[] = {"short", "full", "raw"};
    size_t choice;
    bool good = value_choice(value, names, COUNT_OF(names), &choice, error);
    options->outputs.view.rename = choice == 0 ? name_short : choice == 1 ? name_full : NULL;
    options->outputs.view.brief = choice == 0;
    return good;
}

OPTION(set_format)
{
    options->format = format_named(value);
    if (options->format)
        return true;
    AUTO_FREE struct text list = {0};
    for (const struct format *format = formats; format->name; format++)
        text_printf(&list, "%s%s", format == formats ? "" : ", ", format->name);
    return fail_usage(error, "unknown format '%s'; choose from %s", value, list.data);
}

OPTION(add_output)
{
    if (!*value)
        return fail_usage(error, "the file name is empty");
    VEC_PUSH(options->outputs.list, (struct output){.path = value});
    return true;
}

OPTION(set_label)
{
    return value_name(value, &options->outputs.save.label, error);
}

OPTION(set_executable)
{
    return value_name(value, &options->outputs.save.executable, error);
}

OPTION(set_every)
{
    return value_span(value, &options->every, error);
}

OPTION(set_keep)
{
    /* Whoever writes --keep 30 means days, and would lose all but the last half minute. */
    if (*value && !value[strspn(value, "0123456789.")])
        return fail_usage(error, "'%s' needs a unit, as in %sd or %sh", value, value, value);
    return value_span(value, &options->outputs.save.keep, error);
}

OPTION(add_condition)
{
    return when_add(&options->watch.conditions, value, error);
}

static bool read_margin(const char *value, int64_t *time, struct error *error)
{
    return value_time(value, time, error) &&
           (*time <= 600 * SECOND || fail_usage(error, "%s is over the limit of 10m", value));
}

OPTION(set_before)
{
    return read_margin(value, &options->watch.before, error);
}

OPTION(set_after)
{
    return read_margin(value, &options->watch.after, error);
}

OPTION(set_exec)
{
    if (options->watch.command)
        return fail_usage(error, "given twice; join the commands with ;");
    options->watch.command = value;
    return *value || fail_usage(error, "it is empty");
}

OPTION(set_slower)
{
    return value_span(value, &options->timing.slower, error);
}

OPTION(set_budget)
{
    return (parse_percent(value, &options->timing.budget) && options->timing.budget > 0) ||
           fail_usage(error, "'%s' is not a percentage above 0, such as 10", value);
}

OPTION(set_fail_over)
{
    return parse_percent(value, &options->fail_over) ||
           fail_usage(error, "'%s' is not a percentage, such as 20", value);
}

static bool set_cluster(struct options *options, const char *value, struct error *error)
{
    options->cluster = value;
    return address_is_plain_name(value) ||
           fail_usage(error, "a cluster's name has only letters, digits, _ and -");
}

enum {
    SAMPLERS = IN(RECORD) | IN(WHY) | IN(SHELL) | IN(TOP),
    STORERS = IN(RECORD) | IN(WHY) | IN(REPORT),
    WRITERS = STORERS | IN(DIFF),
    LISTERS = IN(REGRESSIONS) | IN(STALLS) | IN(RUNS) | IN(SEARCH),
    VIEWERS = SAMPLERS | WRITERS | IN(REGRESSIONS),
    NAMERS = VIEWERS | IN(SEARCH),
    WATCH = IN(WATCH),
    TIME = IN(TIME),
    ALL = VIEWERS | LISTERS | WATCH | TIME | IN(INIT),
};

const struct option_spec option_specs[] = {
    {"Targets", 'p', "pid", NULL, "PID...", "these processes, as in -p $(pidof mysqld)", add_pids,
     SAMPLERS | WATCH | TIME},
    {NULL, 'b', "binary", NULL, "NAME", "every process of that name", add_binary,
     SAMPLERS | WATCH | TIME},
    {NULL, 0, "children", NULL, NULL, "their descendants too, even those born later", set_children,
     SAMPLERS | WATCH | TIME},
    {NULL, 't', "tids", NULL, "LIST", "only these thread ids", add_tids, NAMERS | WATCH},

    {"Sampling", 'n', "samples", "iterations", "N", "take N rounds (default 1; 0 for no limit)",
     set_rounds, SAMPLERS},
    {NULL, 'i', "interval", NULL, "TIME", "between rounds: 0.5, 10ms, 1m (default 0.1)",
     set_interval, SAMPLERS | WATCH},
    {NULL, 'd', "duration", NULL, "TIME", "stop after this long", set_duration,
     SAMPLERS | WATCH | TIME},
    {NULL, 0, "no-jitter", NULL, NULL, "on the tick, not at random within the interval",
     set_no_jitter, SAMPLERS | WATCH},
    {NULL, 0, "capture", NULL, "HOW", "auto (default), ptrace, or bpf, which stops nobody",
     set_capture, SAMPLERS | WATCH},
    {NULL, 0, "stop", NULL, "WHO", "whom to pause: running (default), each, none", set_stop,
     SAMPLERS | WATCH},
    {NULL, 0, "queries", NULL, "[=HOW]", "read sessions' statements: shape, full, none",
     set_queries, VIEWERS | WATCH | TIME},

    {"Names", 0, "debug-dir", NULL, "DIR", "look for debug files here too", add_debug_folder,
     NAMERS | WATCH | TIME},
    {NULL, 0, "debuginfod", NULL, NULL, "download debug files from $DEBUGINFOD_URLS",
     set_debuginfod, NAMERS | WATCH | TIME},
    {NULL, 0, "sysroot", NULL, "DIR", "where the files of a core's machine are", set_sysroot,
     IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL)},

    {"Output of perf script", 0, "event", NULL, "NAME", "the event to count (default: the first)",
     set_event, IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL)},
    {NULL, 0, "weight", NULL, "HOW", "count (default), or period", set_weight,
     IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL)},

    {"Views", 's', "source", NULL, NULL, "show files, lines and inlined functions", set_source,
     VIEWERS | WATCH | TIME},
    {NULL, 'k', "kernel", NULL, NULL, "show kernel frames too", set_kernel, VIEWERS | WATCH},
    {NULL, 0, "names", NULL, "STYLE", "short (default), full, raw", set_names,
     NAMERS | WATCH | TIME},
    {NULL, 0, "thread", NULL, "REGEX", "only threads with a matching name", set_thread,
     VIEWERS | WATCH | TIME},
    {NULL, 0, "state", NULL, "LIST", "only running, sleeping, disk, stopped", add_states, VIEWERS},
    {NULL, 0, "activity", NULL, "LIST", "only cpu, queued, lock, disk, network, wait, idle",
     add_activities, VIEWERS},
    {NULL, 0, "active", NULL, NULL, "all but the idle threads", set_active, VIEWERS},
    {NULL, 0, "focus", NULL, "REGEX", "keep stacks with a matching frame", set_focus,
     VIEWERS | TIME},
    {NULL, 0, "ignore", NULL, "REGEX", "drop stacks with a matching frame", set_ignore,
     VIEWERS | TIME},
    {NULL, 0, "root", NULL, "REGEX", "keep what lies under the outermost match", set_root,
     VIEWERS | TIME},
    {NULL, 'l', "depth", "lines", "N", "only the N innermost frames", set_depth, VIEWERS | TIME},
    {NULL, 0, "by", NULL, "LIST", "group by thread, state, activity, query and more", add_keys,
     VIEWERS | TIME},
    {NULL, 0, "min", NULL, "PERCENT", "in trees and graphs, hide nodes below this share",
     set_least_share, WRITERS | IN(SHELL) | TIME},
    {NULL, 0, "invert", NULL, NULL, "in trees and graphs, put callers under callees", set_invert,
     WRITERS | IN(SHELL) | TIME},

    {"Stores (-o FILE.db)", 0, "label", NULL, "TEXT",
     "the version to store under (default: the build id)", set_label, STORERS | WATCH | TIME},
    {NULL, 0, "exe", NULL, "NAME", "the executable to store under, as for a dump", set_executable,
     STORERS | WATCH | TIME},
    {NULL, 0, "timeline", NULL, NULL, "also store thread ids and the order of rounds", set_timeline,
     STORERS | WATCH},
    {NULL, 0, "every", NULL, "TIME", "store a run this often, until stopped or -d is up", set_every,
     IN(RECORD) | WATCH},
    {NULL, 0, "keep", NULL, "TIME", "drop older runs that have no label, as in 30d", set_keep,
     IN(RECORD) | IN(REPORT) | WATCH},
    {NULL, 0, "cluster", NULL, "NAME", "spread a fleet's tables over this cluster", set_cluster,
     IN(INIT)},

    {"Stalls", 0, "when", NULL, "CONDITION", "auto (default), 'lock>5 for 2s', 'stack:REGEX>3'",
     add_condition, WATCH},
    {NULL, 0, "before", NULL, "TIME", "how much to keep before a stall (default 30s)", set_before,
     WATCH},
    {NULL, 0, "after", NULL, "TIME", "and after it (default 10s)", set_after, WATCH},
    {NULL, 0, "exec", NULL, "COMMAND", "run this as a stall begins, and store its output", set_exec,
     WATCH},

    {"Calls", 0, "slower", NULL, "TIME", "also gather the stacks of calls that take this long",
     set_slower, TIME},
    {NULL, 0, "budget", NULL, "PERCENT", "of one CPU, that the probes may cost (default 5)",
     set_budget, TIME},

    {"Gate", 0, "fail-over", NULL, "PERCENT", "exit with 3 if a function rose by more than this",
     set_fail_over, IN(DIFF) | IN(REGRESSIONS)},

    {"Output", 'f', "format", NULL, "FORMAT", "one of those below (default text)", set_format,
     WRITERS | LISTERS | TIME},
    {NULL, 'o', "output", NULL, "FILE", "write here (repeatable); its extension is the format",
     add_output, WRITERS | LISTERS | WATCH | TIME},
    {NULL, 0, "save-samples", NULL, "FILE", "also write each backtrace here, as pt-pmp does",
     set_saved_samples, IN(RECORD) | IN(WHY)},
    {NULL, 'v', "verbose", NULL, NULL, "print the summary even without a terminal", set_verbose,
     ALL},
    {NULL, 'q', "quiet", NULL, NULL, "print errors only", set_quiet, ALL},
    {NULL, 'h', "help", NULL, NULL, "show this help", set_help, ALL},
    {NULL, 'V', "version", NULL, NULL, "show the version and the optional libraries", set_version,
     ALL},
    {0},
};

bool option_may_be_bare(const struct option_spec *spec)
{
    return spec->argument && *spec->argument == '[';
}

bool option_applies(const struct option_spec *spec, enum command command)
{
    return spec->commands >> command & 1;
}
