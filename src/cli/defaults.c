#include "cli/defaults.h"

#include "cli/command_table.h"
#include "cli/option_table.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/message.h"

#include <unistd.h>

/* The defaults of `pmp why`, and how long `pmp time` runs. The help and the manual state them. */
#define WHY_INTERVAL (50 * MILLISECOND)
#define WHY_DURATION (3 * SECOND)
#define TIME_DURATION (10 * SECOND)

enum {
    /* These commands follow a running process until they are stopped, and start none. */
    ALWAYS_ON = IN(TOP) | IN(WATCH),
    SAMPLING = IN(RECORD) | IN(WHY) | IN(SHELL) | ALWAYS_ON,
};

static bool names_picture(const char *path)
{
    static const char *const extensions[] = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".pdf"};
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    return false;
}

static bool check_output(const struct options *options, const struct output *output,
                         struct error *error)
{
    const struct format *format = output->format;
    if (names_picture(output->path))
        return fail_usage(error,
                          "pmp cannot write %s; for a picture, name a file that ends in .svg",
                          output->path);
    if (options->verb == COMMAND_DIFF && !format->write_difference)
        return fail_usage(error, "a difference cannot be written as %s; choose text, folded or svg",
                          format->name);
    if (command_is_in(options->verb, COMMANDS_THAT_LIST) && format != formats)
        return fail_usage(error, "pmp %s writes only text, not %s",
                          command_specs[options->verb].name, format->name);
    if (path_is_url(output->path) && !format->is_store)
        return fail_usage(error, "a ClickHouse URL is a store, and takes no other format");
    if (format->is_store && strcmp(output->path, "-") == 0)
        return fail_usage(error, "a store cannot go to standard output; name a file with -o");
    return true;
}

/* A file gets the format of its extension. If no file gets the answer, standard output does. */
static void choose_formats_for_why(struct options *options)
{
    VEC_FOR (output, options->outputs.list) {
        output->format = format_of_path(output->path);
        if (!output->format || output->format == formats)
            output->format = format_named("why");
    }
    if (!options_explain_stall(options))
        VEC_PUSH(options->outputs.list, (struct output){"-", format_named("why")});
}

static bool choose_formats(struct options *options, struct error *error)
{
    if (options->verb == COMMAND_WHY && !options->format)
        choose_formats_for_why(options);
    if (!options->outputs.list.count && !options->watch.metrics)
        VEC_PUSH(options->outputs.list, (struct output){.path = "-"});
    bool uses_flag = false;
    VEC_FOR (output, options->outputs.list) {
        bool by_flag = options->format && options->outputs.list.count == 1;
        if (!output->format && !by_flag)
            output->format = format_of_path(output->path);
        if (!output->format)
            output->format = options->format ? options->format : formats;
        if (!check_output(options, output, error))
            return false;
        uses_flag |= output->format == options->format;
    }
    if (options->format && !uses_flag && !options->quiet)
        message_warn(
            "-f %s has no effect, as each file's extension gives its format; add -o - for standard output",
            options->format->name);
    if (options->saved_samples)
        VEC_PUSH(options->outputs.list,
                 (struct output){options->saved_samples, format_named("bt")});
    if (options->verb == COMMAND_WATCH &&
        (options->outputs.list.count > 1 || outputs_have_report(&options->outputs)))
        return fail_usage(
            error,
            "pmp watch needs one store, or a file for metrics; give -o FILE.db or --metrics FILE");
    if (!outputs_have_store(&options->outputs) && (options->every || options->outputs.save.keep))
        return fail_usage(error, "%s needs a store; add -o FILE.db",
                          options->every ? "--every" : "--keep");
    return true;
}

static bool choose_sampling(struct options *options, struct error *error)
{
    struct sample_settings *sample = &options->sample;
    struct process_choice *processes = &sample->capture.processes;
    bool has_stop = options_has(options, "stop"),
         is_stopless = options_has(options, "capture") && sample->capture.choice >= CHOOSE_PERF;
    if (has_stop && is_stopless && sample->capture.stop != STOP_NONE)
        return fail_usage(error, "--capture %s stops nobody, so it does not go with --stop",
                          sample->capture.choice == CHOOSE_BPF ? "bpf" : "perf");
    if (has_stop && !is_stopless)
        sample->capture.choice = CHOOSE_PTRACE;
    sample->capture.spares = !has_stop;
    if (!names_target(processes) && !options->command && !options->words.count)
        VEC_FOR (tid, sample->capture.tids)
            VEC_PUSH(processes->pids, *tid);
    bool has_target = names_target(processes) || options->command;
    if (options->verb == COMMAND_WHY && !has_target && !options->words.count &&
        !isatty(STDIN_FILENO))
        VEC_PUSH(options->words, "-");
    if (options->verb == COMMAND_SHELL || options->words.count)
        return !has_target || !options->words.count ||
               fail_usage(error, "give either a target or sources");
    if (!has_target)
        return fail_usage(error, "no target; give -p PID%s",
                          command_is_in(options->verb, ALWAYS_ON) ? " or -b NAME"
                          : options->verb == COMMAND_WHY          ? ", -b NAME or a file"
                                                                  : ", -b NAME or -- COMMAND");

    if (options_explain_stall(options) && !options_has(options, "interval"))
        sample->interval = WHY_INTERVAL;
    if (options_explain_stall(options) && !options_has(options, "samples") && !sample->duration &&
        !options->command && !options->every)
        sample->duration = WHY_DURATION;

    bool open_ended = sample->duration || options->command || options->every ||
                      command_is_in(options->verb, ALWAYS_ON);
    if (options->verb == COMMAND_WATCH && !sample->interval)
        return fail_usage(error, "pmp watch needs an interval above 0");
    if (options_has(options, "interval") && !options_has(options, "samples") && !open_ended)
        return fail_usage(error,
                          "-i is the interval between rounds, and needs -n or -d; for a number of "
                          "rounds, as pt-pmp's -i, use -n");
    if (!options_has(options, "samples"))
        sample->rounds = !open_ended;
    return true;
}

static bool choose_timing(struct options *options, struct error *error)
{
    const struct view *view = &options->outputs.view;
    if (!names_target(&options->sample.capture.processes) && !options->command)
        return fail_usage(error, "no target; give -p PID, -b NAME or -- COMMAND");
    if (!options->sample.duration && !options->command)
        options->sample.duration = TIME_DURATION;
    VEC_FOR (output, options->outputs.list) {
        if (!options->timing.slower && output->format != formats)
            return fail_usage(error, "the format %s is for stacks; add --slower TIME",
                              output->format->name);
        if (format_tells_waits(output->format))
            return fail_usage(
                error,
                "the format %s needs what threads wait for, and a call that has ended does not tell",
                output->format->name);
    }
    if (!options->timing.slower &&
        (view->by_count || view->depth || view->lines || view->focus || view->ignore ||
         view->root || view->thread || options_has(options, "queries")))
        return fail_usage(error, "the options for views are about stacks; add --slower TIME");
    /* A statement is what tells one slow call from another. */
    if (options->timing.slower && !options_has(options, "queries"))
        options->sample.capture.statements = STATEMENTS_SHAPE;
    return true;
}

static void choose_session_facts(struct options *options, unsigned facts)
{
    struct capture_settings *capture = &options->sample.capture;
    const struct view *view = &options->outputs.view;
    if (!options_has(options, "queries") && (facts & FACT_STATEMENTS))
        capture->statements = STATEMENTS_SHAPE;
    capture->sessions =
        capture->statements != STATEMENTS_NONE || (view_needs(view) & FACT_SESSIONS);
    /* A command line can hold a password, so it is read only on request. */
    capture->titles = view_groups_by(view, BY_TITLE);
}

/* Each fact costs time or memory, so only those that the view or an output shows are gathered. */
static void choose_what_to_gather(struct options *options)
{
    struct sample_settings *sample = &options->sample;
    const struct view *view = &options->outputs.view;
    bool stores = outputs_have_store(&options->outputs);
    /* pmp watch would read source lines every few seconds, which costs too much. A report can
     * look them up later. */
    bool keeps_lines = (stores && options->verb != COMMAND_WATCH) ||
                       options->verb == COMMAND_SHELL || options->verb == COMMAND_SEARCH;
    unsigned facts = options->verb == COMMAND_SHELL ? ~0U : view_needs(view);
    VEC_FOR (output, options->outputs.list)
        facts |= output->format->needs | output->format->uses |
                 (options->words.count ? output->format->uses_if_stored : 0);
    if (stores && options->outputs.save.timeline)
        facts |= FACT_ORDER;
    if (options->verb == COMMAND_TIME)
        facts &= ~(unsigned)(FACTS_FOR_ACTIVITIES | FACT_USAGE | FACT_WAKERS);
    else if (command_is_in(options->verb, IN(DIFF) | IN(REGRESSIONS)))
        facts |= FACTS_FOR_ACTIVITIES | FACT_STATEMENTS;
    else if (command_is_in(options->verb, ALWAYS_ON) || options->outputs.as_json)
        facts |= format_named("why")->uses | (options->verb == COMMAND_WATCH ? FACT_ORDER : 0);
    choose_session_facts(options, facts);

    sample->tasks |= command_is_in(options->verb, ALWAYS_ON | IN(WHY) | IN(SHELL));
    sample->capture.queueing = facts & FACT_QUEUEING;
    sample->timeline = facts & FACT_ORDER;
    sample->keep_ids = facts & (FACT_ORDER | FACT_PIDS | FACT_TIDS);
    /* A search tells the runs apart, and needs no ids for that. */
    sample->timeline |= options->verb == COMMAND_SEARCH;
    sample->capture.follow_names = sample->keep_ids || (facts & FACT_NAMES);
    sample->capture.is_thrifty = options->verb == COMMAND_WATCH;
    sample->capture.waits = facts & FACT_WAITS;
    sample->capture.wakers = facts & FACT_WAKERS;
    sample->usage = sample->capture.delays = facts & FACT_USAGE;
    sample->identify_program = (facts & FACT_PROGRAM) || command_is_in(options->verb, ALWAYS_ON);
    sample->capture.kernel = view->kernel;
    sample->capture.only_stacks =
        !facts && !view->kernel && !sample->capture.sessions && options->verb == COMMAND_RECORD;
    sample->lines = view->lines ? LINES_WANTED : keeps_lines ? LINES_IF_KNOWN : LINES_UNWANTED;
}

/* Keeps the sources and the filters as they were typed, for the heading of a picture or a page. */
static void note_origin(struct options *options)
{
    static const char *const filters[] = {"tids",  "thread", "state", "activity", "active",
                                          "focus", "ignore", "root",  "depth"};
    struct text text = {0};
    VEC_FOR (given, options->given)
        for (size_t i = 0; i < COUNT_OF(filters); i++)
            if (strcmp(given->spec->name, filters[i]) == 0) {
                text_printf(&text, "%s--%s%s", text.length ? " " : "", filters[i],
                            given->value ? " " : "");
                text_add_clean(&text, given->value ? given->value : "");
            }
    options->outputs.origin =
        (struct origin){options->words.items, options->words.count, text.data};
}

bool defaults_fill_in(struct options *options, struct error *error)
{
    const struct command_spec *command = &command_specs[options->verb];
    if (options->words.count < command->fewest_words || options->words.count > command->most_words)
        return fail_usage(error, "too %s arguments; the form is pmp %s",
                          options->words.count < command->fewest_words ? "few" : "many",
                          command->usage);
    if (options->verb == COMMAND_REPORT && !options->words.count)
        VEC_PUSH(options->words, "-");

    if (options->verb == COMMAND_WATCH && !options->watch.conditions.count)
        when_add(&options->watch.conditions, "auto", error);

    struct view *view = &options->outputs.view;
    options->sample.capture.thread_pattern = view->thread;

    if (options->only_active && view->activities == 1U << ACTIVITY_IDLE)
        return fail_usage(error, "--active leaves nothing of --activity idle");
    if (options->only_active)
        view->activities = (view->activities ? view->activities : ~0U) & ~(1U << ACTIVITY_IDLE);

    if (!choose_formats(options, error) ||
        (command_is_in(options->verb, SAMPLING) && !choose_sampling(options, error)) ||
        (options->verb == COMMAND_TIME && !choose_timing(options, error)))
        return false;
    /* For sources, -t filters the view. Of a live target, the other threads are never read. */
    if (options->words.count) {
        view->tids = options->sample.capture.tids.items;
        view->tid_count = options->sample.capture.tids.count;
    }
    choose_what_to_gather(options);
    note_origin(options);
    return true;
}
