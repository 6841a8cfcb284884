#include "cli/option_table.h"

#include "capture/ptrace/stop_policy.h"
#include "store/clickhouse/address.h"
#include "symbol/names.h"
#include "util/clock.h"
#include "util/parse.h"
#include "util/regex.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A label or an executable's name goes into every run of a store. */
enum { LONGEST_LABEL = 255 };
/* pmp watch holds all that comes before and after a stall in memory. */
#define LONGEST_MARGIN (600 * SECOND)

/* Each kind of value has one reader below, which all options of that kind share. */

static bool read_ids(pid_list *ids, const char *value, const char *kind, struct error *error)
{
    static const char separators[] = ", \t\r\n";
    AUTO_FREE char *copy = xstrdup(value);
    char *rest, *word = strtok_r(copy, separators, &rest);
    if (!word)
        return fail_usage(error, "no %s id was given; did pidof or pgrep find nothing?", kind);
    for (; word; word = strtok_r(NULL, separators, &rest)) {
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

static bool read_pids(void *ids, const char *value, struct error *error)
{
    return read_ids(ids, value, "process", error);
}

static bool read_tids(void *ids, const char *value, struct error *error)
{
    return read_ids(ids, value, "thread", error);
}

static bool read_count(void *count, const char *value, struct error *error)
{
    int cause = parse_count(value, UINT32_MAX, count);
    if (cause == -ERANGE)
        return fail_usage(error, "%s is too large; the most is %u", value, UINT32_MAX);
    return !cause || fail_usage(error, "'%s' is not a whole number of 0 or more", value);
}

static bool read_time(void *time, const char *value, struct error *error)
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
            error, "'%s' is not a time; give seconds (0.5), or a unit of us ms s m h d w", value);
    }
}

static bool read_span(void *time, const char *value, struct error *error)
{
    return read_time(time, value, error) &&
           (*(int64_t *)time || fail_usage(error, "the time must be above 0"));
}

static bool read_age(void *time, const char *value, struct error *error)
{
    /* Whoever writes --keep 30 means days, and would lose all but the last half minute. */
    if (*value && !value[strspn(value, "0123456789.")])
        return fail_usage(error, "'%s' needs a unit, as in %sd or %sh", value, value, value);
    return read_span(time, value, error);
}

static bool read_margin(void *time, const char *value, struct error *error)
{
    return read_time(time, value, error) &&
           (*(int64_t *)time <= LONGEST_MARGIN ||
            fail_usage(error, "%s is over the limit of 10m", value));
}

static bool read_percent(void *percent, const char *value, struct error *error)
{
    return parse_percent(value, percent) ||
           fail_usage(error, "'%s' is not a percentage, such as 20", value);
}

static bool read_share(void *percent, const char *value, struct error *error)
{
    return (parse_percent(value, percent) && *(double *)percent <= 100) ||
           fail_usage(error, "'%s' is not a percentage from 0 to 100, such as 0.5", value);
}

static bool read_budget(void *percent, const char *value, struct error *error)
{
    return (parse_percent(value, percent) && *(double *)percent > 0) ||
           fail_usage(error, "'%s' is not a percentage above 0, such as 10", value);
}

static bool read_text(void *text, const char *value, struct error *error)
{
    *(const char **)text = value;
    return *value || fail_usage(error, "it is empty");
}

static bool read_label(void *text, const char *value, struct error *error)
{
    if (strlen(value) > LONGEST_LABEL)
        return fail_usage(error, "it is longer than the limit of %d bytes", LONGEST_LABEL);
    return read_text(text, value, error);
}

static bool read_command(void *text, const char *value, struct error *error)
{
    if (*(const char **)text)
        return fail_usage(error, "given twice; join the commands with ;");
    return read_text(text, value, error);
}

static bool read_cgroup(void *text, const char *value, struct error *error)
{
    return *(const char **)text ? fail_usage(error, "given twice; name a cgroup above both")
                                : read_text(text, value, error);
}

static bool read_cluster(void *text, const char *value, struct error *error)
{
    *(const char **)text = value;
    return address_is_plain_name(value) ||
           fail_usage(error, "a cluster's name has only letters, digits, _ and -");
}

static bool read_file_name(void *path, const char *value, struct error *error)
{
    *(const char **)path = value;
    return *value || fail_usage(error, "the file name is empty");
}

static bool read_folder(void *path, const char *value, struct error *error)
{
    *(const char **)path = value;
    struct stat info;
    int cause = stat(value, &info) < 0 ? errno : S_ISDIR(info.st_mode) ? 0 : ENOTDIR;
    return !cause || fail_usage(error, "%s: %s", value, strerror(cause));
}

static bool read_regex(void *field, const char *value, struct error *error)
{
    const regex_t **regex = field;
    if (*regex)
        return fail_usage(error, "given twice; join the patterns with |");
    *regex = regex_create(value, error);
    return *regex != NULL;
}

static bool read_format(void *field, const char *value, struct error *error)
{
    *(const struct format **)field = format_named(value);
    if (format_named(value))
        return true;
    AUTO_FREE struct text list = {0};
    for (const struct format *format = formats; format->name; format++)
        text_printf(&list, "%s%s", format == formats ? "" : ", ", format->name);
    return fail_usage(error, "unknown format '%s'; choose from %s", value, list.data);
}

static bool add_name(void *names, const char *value, struct error *error)
{
    VEC_PUSH(*(name_list *)names, value);
    return *value || fail_usage(error, "the name is empty");
}

static bool add_debug_folder(void *debug, const char *value, struct error *error)
{
    VEC_PUSH(((struct debug_options *)debug)->folders, value);
    return access(value, F_OK) == 0 || fail_usage(error, "%s: %s", value, strerror(errno));
}

static bool add_output(void *outputs, const char *value, struct error *error)
{
    VEC_PUSH(((struct outputs *)outputs)->list, (struct output){.path = value});
    return read_file_name(&value, value, error);
}

static bool add_condition(void *conditions, const char *value, struct error *error)
{
    return when_add(conditions, value, error);
}

static void store_enum(void *field, size_t choice)
{
    *(unsigned *)field = (unsigned)choice;
}

static void store_bool(void *field, size_t choice)
{
    *(bool *)field = choice;
}

static void store_state(void *states, size_t choice)
{
    *(unsigned *)states |= 1U << choice;
}

static void store_activity(void *activities, size_t choice)
{
    *(unsigned *)activities |= activity_bits((enum activity)choice);
}

static void store_key(void *field, size_t choice)
{
    struct view *view = field;
    if (!view_groups_by(view, (enum view_key)choice))
        view->by[view->by_count++] = (enum view_key)choice;
}

static void store_name_style(void *field, size_t choice)
{
    enum { SHORT, FULL, RAW };
    struct view *view = field;
    view->rename = choice == SHORT ? name_short : choice == FULL ? name_full : NULL;
    view->brief = choice == SHORT;
}

static const char *const capture_names[] = {[CHOOSE_AUTO] = "auto",
                                            [CHOOSE_PTRACE] = "ptrace",
                                            [CHOOSE_PERF] = "perf",
                                            [CHOOSE_BPF] = "bpf"};
static const char *const detail_names[] = {
    [STATEMENTS_NONE] = "none", [STATEMENTS_SHAPE] = "shape", [STATEMENTS_FULL] = "full"};
static const char *const frame_kinds[] = {"mixed", "native"};
static const char *const weight_names[] = {"count", "period"};
static const char *const style_names[] = {"short", "full", "raw"};

#define NAMES(array) .names = (array), .end = COUNT_OF(array)
static const struct option_choices
    captures = {NAMES(capture_names), .store = store_enum},
    stops = {NAMES(stop_policy_names), .store = store_enum},
    details = {NAMES(detail_names), .store = store_enum, .if_bare = "shape"},
    weights = {NAMES(weight_names), .store = store_bool},
    frames = {NAMES(frame_kinds), .store = store_bool},
    bases = {.names = basis_names, .first = PER_RUN, .end = PER_SAMPLE, .store = store_enum},
    styles = {NAMES(style_names), .store = store_name_style},
    states = {NAMES(state_names), .first = STATE_RUNNING, .store = store_state, .is_list = true},
    activities = {NAMES(activity_names), .first = ACTIVITY_CPU, .store = store_activity,
                  .is_list = true},
    keys = {NAMES(view_key_names), .store = store_key, .is_list = true};

/*
 * These end a row. A row names the type that its reader writes, so that it stops compiling if the
 * member's type changes.
 */
// NOLINTBEGIN(bugprone-macro-parentheses): neither a type nor a member can be in parentheses
#define FIELD(type, member)                                                                        \
    .field = _Generic(((struct options *)0)->member, type : offsetof(struct options, member))
// NOLINTEND(bugprone-macro-parentheses)
#define FLAG(member) FIELD(bool, member)
#define VALUE(reader, type, member) FIELD(type, member), .read = (reader)
#define CHOICE(words, type, member) FIELD(type, member), .choices = &(words)

/* The sets of commands that the rows use. */
enum {
    SAMPLERS = IN(RECORD) | IN(WHY) | IN(SHELL) | IN(TOP),
    STORERS = IN(RECORD) | IN(WHY) | IN(REPORT),
    WRITERS = STORERS | IN(DIFF),
    LISTERS = COMMANDS_THAT_LIST,
    VIEWERS = SAMPLERS | WRITERS | IN(REGRESSIONS),
    NAMERS = VIEWERS | IN(SEARCH),
    WATCH = IN(WATCH),
    TIME = IN(TIME),
    ALL = VIEWERS | LISTERS | WATCH | TIME | IN(INIT),
};

const struct option_spec option_specs[] = {
    {"Targets", 'p', "pid", NULL, "PID...", "these processes, as in -p $(pidof mysqld)",
     SAMPLERS | WATCH | TIME, VALUE(read_pids, pid_list, sample.capture.processes.pids)},
    {NULL, 'b', "binary", NULL, "NAME", "every process of that name", SAMPLERS | WATCH | TIME,
     VALUE(add_name, name_list, sample.capture.processes.query.names)},
    {NULL, 0, "cgroup", NULL, "PATH", "every process in it or below; with -b, of that name",
     SAMPLERS | WATCH | TIME,
     VALUE(read_cgroup, const char *, sample.capture.processes.query.cgroup)},
    {NULL, 0, "children", NULL, NULL, "their descendants too, even those born later",
     SAMPLERS | WATCH | TIME, FLAG(sample.capture.processes.children)},
    {NULL, 't', "tids", NULL, "LIST", "only these thread ids", NAMERS | WATCH,
     VALUE(read_tids, pid_list, sample.capture.tids)},

    {"Sampling", 'n', "samples", "iterations", "N", "take N rounds (default 1; 0 for no limit)",
     SAMPLERS, VALUE(read_count, uint64_t, sample.rounds)},
    {NULL, 'i', "interval", NULL, "TIME", "between rounds: 0.5, 10ms, 1m (default 0.1)",
     SAMPLERS | WATCH, VALUE(read_time, int64_t, sample.interval)},
    {NULL, 'd', "duration", NULL, "TIME", "stop after this long", SAMPLERS | WATCH | TIME,
     VALUE(read_span, int64_t, sample.duration)},
    {NULL, 0, "no-jitter", NULL, NULL, "on the tick, not at random within the interval",
     SAMPLERS | WATCH, FLAG(sample.no_jitter)},
    {NULL, 0, "capture", NULL, "HOW", "auto (default), perf, bpf; or ptrace, which stops",
     SAMPLERS | WATCH, CHOICE(captures, unsigned, sample.capture.choice)},
    {NULL, 0, "stop", NULL, "WHO", "whom to pause: running (default), each, none", SAMPLERS | WATCH,
     CHOICE(stops, unsigned, sample.capture.stop)},
    {NULL, 0, "queries", NULL, "[=HOW]", "read sessions' statements: shape, full, none",
     VIEWERS | WATCH | TIME, CHOICE(details, unsigned, sample.capture.statements)},

    {NULL, 0, "frames", NULL, "KIND", "mixed (default) has a script's; or native", VIEWERS | WATCH,
     CHOICE(frames, bool, sample.native_frames)},
    {NULL, 0, "goroutines", NULL, NULL, "a sample for each goroutine, not each thread",
     VIEWERS | WATCH, FLAG(sample.tasks)},

    {"Names", 0, "debug-dir", NULL, "DIR", "look for debug files here too, or take this one",
     NAMERS | WATCH | TIME, VALUE(add_debug_folder, struct debug_options, sample.debug)},
    {NULL, 0, "debuginfod", NULL, NULL, "download debug files from $DEBUGINFOD_URLS",
     NAMERS | WATCH | TIME, FLAG(sample.debug.debuginfod)},
    {NULL, 0, "sysroot", NULL, "DIR", "where the files of a core's machine are",
     IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL), VALUE(read_folder, const char *, sysroot)},

    {"perf script and pprof", 0, "event", NULL, "NAME", "the event to count (default: the first)",
     IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL), VALUE(read_text, const char *, event)},
    {NULL, 0, "weight", NULL, "HOW", "count (default), or period",
     IN(WHY) | IN(REPORT) | IN(DIFF) | IN(SHELL), CHOICE(weights, bool, weighs_by_period)},

    {"Views", 's', "source", NULL, NULL, "show files, lines and inlined functions",
     VIEWERS | WATCH | TIME, FLAG(outputs.view.lines)},
    {NULL, 'k', "kernel", NULL, NULL, "show kernel frames too", VIEWERS | WATCH,
     FLAG(outputs.view.kernel)},
    {NULL, 0, "names", NULL, "STYLE", "short (default), full, raw", NAMERS | WATCH | TIME,
     CHOICE(styles, struct view, outputs.view)},
    {NULL, 0, "thread", NULL, "REGEX", "only threads with a matching name", VIEWERS | WATCH | TIME,
     VALUE(read_regex, const regex_t *, outputs.view.thread)},
    {NULL, 0, "state", NULL, "LIST", "only running, sleeping, disk, stopped", VIEWERS,
     CHOICE(states, unsigned, outputs.view.states)},
    {NULL, 0, "activity", NULL, "LIST", "only cpu, queued, lock, disk, network, wait, idle",
     VIEWERS, CHOICE(activities, unsigned, outputs.view.activities)},
    {NULL, 0, "active", NULL, NULL, "all but the idle threads", VIEWERS, FLAG(only_active)},
    {NULL, 0, "focus", NULL, "REGEX", "keep stacks with a matching frame", VIEWERS | TIME,
     VALUE(read_regex, const regex_t *, outputs.view.focus)},
    {NULL, 0, "ignore", NULL, "REGEX", "drop stacks with a matching frame", VIEWERS | TIME,
     VALUE(read_regex, const regex_t *, outputs.view.ignore)},
    {NULL, 0, "root", NULL, "REGEX", "keep what lies under the outermost match", VIEWERS | TIME,
     VALUE(read_regex, const regex_t *, outputs.view.root)},
    {NULL, 'l', "depth", "lines", "N", "only the N innermost frames", VIEWERS | TIME,
     VALUE(read_count, uint64_t, outputs.view.depth)},
    {NULL, 0, "by", NULL, "LIST", "group by thread, state, activity, query and more",
     VIEWERS | TIME, CHOICE(keys, struct view, outputs.view)},
    {NULL, 0, "min", NULL, "PERCENT", "in trees and graphs, hide nodes below this share",
     WRITERS | IN(SHELL) | TIME, VALUE(read_share, double, outputs.least_share)},
    {NULL, 0, "invert", NULL, NULL, "in trees and graphs, put callers under callees",
     WRITERS | IN(SHELL) | TIME, FLAG(outputs.view.invert)},

    {"Stores (-o FILE.db)", 0, "label", NULL, "TEXT",
     "the version to store under (default: the build id)", STORERS | WATCH | TIME,
     VALUE(read_label, const char *, outputs.save.label)},
    {NULL, 0, "exe", NULL, "NAME", "the executable to store under, as for a dump",
     STORERS | WATCH | TIME, VALUE(read_label, const char *, outputs.save.executable)},
    {NULL, 0, "timeline", NULL, NULL, "also store thread ids and the order of rounds",
     STORERS | WATCH, FLAG(outputs.save.timeline)},
    {NULL, 0, "every", NULL, "TIME", "store a run this often, until stopped or -d is up",
     IN(RECORD) | WATCH, VALUE(read_span, int64_t, every)},
    {NULL, 0, "keep", NULL, "TIME", "drop older runs that have no label, as in 30d",
     IN(RECORD) | IN(REPORT) | WATCH, VALUE(read_age, int64_t, outputs.save.keep)},
    {NULL, 0, "cluster", NULL, "NAME", "spread a fleet's tables over this cluster", IN(INIT),
     VALUE(read_cluster, const char *, cluster)},

    {"Stalls", 0, "when", NULL, "CONDITION", "auto (default), 'lock>5 for 2s', 'stack:REGEX>3'",
     WATCH, VALUE(add_condition, when_list, watch.conditions)},
    {NULL, 0, "before", NULL, "TIME", "how much to keep before a stall (default 30s)", WATCH,
     VALUE(read_margin, int64_t, watch.before)},
    {NULL, 0, "after", NULL, "TIME", "and after it (default 10s)", WATCH,
     VALUE(read_margin, int64_t, watch.after)},
    {NULL, 0, "exec", NULL, "COMMAND", "run this as a stall begins, and store its output", WATCH,
     VALUE(read_command, const char *, watch.command)},
    {NULL, 0, "metrics", NULL, "FILE", "keep this file up to date, for Prometheus", WATCH,
     VALUE(read_file_name, const char *, watch.metrics)},

    {"Calls", 0, "slower", NULL, "TIME", "also gather the stacks of calls that take this long",
     TIME, VALUE(read_span, int64_t, timing.slower)},
    {NULL, 0, "budget", NULL, "PERCENT", "of one CPU, that the probes may cost (default 5)", TIME,
     VALUE(read_budget, double, timing.budget)},

    {"Gate", 0, "fail-over", NULL, "PERCENT", "exit with 3 if the cost rose by more than this",
     IN(DIFF) | IN(REGRESSIONS), VALUE(read_percent, double, outputs.fail_over)},
    {NULL, 0, "per", NULL, "UNIT", "compare the cost of each run, or of each second",
     IN(DIFF) | IN(REGRESSIONS), CHOICE(bases, unsigned, outputs.per)},
    {NULL, 0, "fail-on-stall", NULL, NULL, "exit with 3 for a stall", IN(WHY),
     FLAG(fails_on_stall)},
    {NULL, 0, "json", NULL, NULL, "print each answer as a JSON object",
     IN(WHY) | IN(STALLS) | WATCH | IN(DIFF) | IN(REGRESSIONS), FLAG(outputs.as_json)},

    {"Output", 'f', "format", NULL, "FORMAT", "one of those below (default text)",
     WRITERS | LISTERS | TIME, VALUE(read_format, const struct format *, format)},
    {NULL, 'o', "output", NULL, "FILE", "write here (repeatable); its extension is the format",
     WRITERS | LISTERS | WATCH | TIME, VALUE(add_output, struct outputs, outputs)},
    {NULL, 0, "save-samples", NULL, "FILE", "also write each backtrace here, as pt-pmp does",
     IN(RECORD) | IN(WHY), VALUE(read_file_name, const char *, saved_samples)},
    {NULL, 'v', "verbose", NULL, NULL, "print the summary even without a terminal", ALL,
     FLAG(verbose)},
    {NULL, 'q', "quiet", NULL, NULL, "print errors only", ALL, FLAG(quiet)},
    {NULL, 'h', "help", NULL, NULL, "show this help", ALL, FLAG(wants_help)},
    {NULL, 'V', "version", NULL, NULL, "show the version and the optional libraries", ALL,
     FLAG(wants_version)},
    {0},
};

const struct option_spec *option_named(const char *name)
{
    for (const struct option_spec *spec = option_specs; spec->name; spec++)
        if (strcmp(spec->name, name) == 0)
            return spec;
    return NULL;
}

bool option_may_be_bare(const struct option_spec *spec)
{
    return spec->choices && spec->choices->if_bare;
}

bool option_applies(const struct option_spec *spec, enum command command)
{
    return command_is_in(command, spec->commands);
}

static bool read_choice(const struct option_choices *choices, void *field, const char *word,
                        struct error *error)
{
    AUTO_FREE struct text list = {0};
    for (size_t i = choices->first; i < choices->end; i++) {
        if (strcmp(word, choices->names[i]) == 0) {
            choices->store(field, i);
            return true;
        }
        text_printf(&list, "%s%s", list.length ? ", " : "", choices->names[i]);
    }
    return fail_usage(error, "'%s' is unknown; choose from %s", word, list.data);
}

bool option_read(const struct option_spec *spec, struct options *options, const char *value,
                 struct error *error)
{
    void *field = (char *)options + spec->field;
    const struct option_choices *choices = spec->choices;
    if (!spec->argument) {
        *(bool *)field = true;
        return true;
    }
    if (!choices)
        return spec->read(field, value, error);
    if (!choices->is_list)
        return read_choice(choices, field, !*value && choices->if_bare ? choices->if_bare : value,
                           error);
    AUTO_FREE char *copy = xstrdup(value);
    char *rest = copy;
    for (const char *word; (word = strsep(&rest, ","));)
        if (!read_choice(choices, field, word + strspn(word, " "), error))
            return false;
    return true;
}

bool options_has(const struct options *options, const char *name)
{
    VEC_FOR (given, options->given)
        if (strcmp(given->spec->name, name) == 0)
            return true;
    return false;
}
