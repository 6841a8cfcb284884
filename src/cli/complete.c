#include "cli/complete.h"

#include "cli/commands.h"

static char *check_output(const struct options *options, const struct output *output)
{
    const struct format *format = output->format;
    if (options->verb == COMMAND_DIFF && !format->write_difference)
        return xasprintf("a difference cannot be written as %s; choose text, folded or svg",
                         format->name);
    if (options->verb >= COMMAND_REGRESSIONS && options->verb <= COMMAND_SEARCH &&
        format != formats)
        return xasprintf("pmp %s writes only text, not %s", command_specs[options->verb].name,
                         format->name);
    if (format->is_store && strcmp(output->path, "-") == 0)
        return xstrdup("a store cannot go to standard output; name a file with -o");
    return NULL;
}

static char *choose_formats(struct options *options)
{
    if (!options->outputs.count)
        VEC_PUSH(options->outputs, (struct output){.path = "-"});
    VEC_FOR (output, options->outputs) {
        bool by_flag = options->format && options->outputs.count == 1;
        output->format = by_flag ? NULL : format_of_path(output->path);
        if (!output->format)
            output->format = options->format ? options->format : formats;
        char *problem = check_output(options, output);
        if (problem)
            return problem;
        options->stores |= output->format->is_store;
        options->shows |= !output->format->is_store;
    }
    if (!options->stores && (options->every || options->keep))
        return xasprintf("%s needs a store; add -o FILE.db", options->every ? "--every" : "--keep");
    return NULL;
}

static char *complete_sampling(struct options *options)
{
    struct sample_settings *sample = &options->sample;
    if (!names_target(sample) && !options->command)
        VEC_FOR (tid, sample->tids)
            VEC_PUSH(sample->pids, *tid);
    bool has_target = names_target(sample) || options->command;
    if (options->verb == COMMAND_SHELL)
        return has_target && options->words.count ? xstrdup("give either a target or sources")
                                                  : NULL;
    if (!has_target)
        return xasprintf("no target; give -p PID%s",
                         options->verb == COMMAND_TOP ? " or -b NAME" : ", -b NAME or -- COMMAND");

    bool open_ended =
        sample->duration || options->command || options->every || options->verb == COMMAND_TOP;
    if (options->has_interval && !options->has_rounds && !open_ended)
        return xstrdup("-i is the interval between rounds, and needs -n or -d; for a number of "
                       "rounds, as pt-pmp's -i, use -n");
    if (!options->has_rounds)
        sample->rounds = !open_ended;
    return NULL;
}

static void choose_what_to_gather(struct options *options)
{
    struct sample_settings *sample = &options->sample;
    const struct view *view = &options->view;
    bool keeps_all = options->stores || options->verb == COMMAND_SHELL;
    unsigned facts = options->verb == COMMAND_SHELL ? ~0U : view_needs(view);
    VEC_FOR (output, options->outputs)
        facts |= output->format->needs | output->format->uses;
    if (options->stores && options->store_timeline)
        facts |= FACT_ORDER;

    sample->timeline = facts & FACT_ORDER;
    sample->keep_ids = facts & (FACT_ORDER | FACT_PIDS | FACT_TIDS);
    sample->follow_names = sample->keep_ids || (facts & FACT_NAMES);
    sample->waits = facts & FACT_WAITS;
    sample->usage = facts & FACT_USAGE;
    sample->identify_program = (facts & FACT_PROGRAM) || options->verb == COMMAND_TOP;
    sample->kernel = view->kernel;
    sample->only_stacks = !facts && !view->kernel && options->verb == COMMAND_RECORD;
    sample->lines = view->lines ? LINES_WANTED : keeps_all ? LINES_IF_KNOWN : LINES_UNWANTED;
}

char *complete_options(struct options *options)
{
    const struct command_spec *command = &command_specs[options->verb];
    if (options->words.count < command->fewest_words || options->words.count > command->most_words)
        return xasprintf("too %s arguments; the form is pmp %s",
                         options->words.count < command->fewest_words ? "few" : "many",
                         command->usage);
    if (options->verb == COMMAND_REPORT && !options->words.count)
        VEC_PUSH(options->words, "-");

    struct view *view = &options->view;
    options->sample.thread_pattern = view->thread = options->patterns[PATTERN_THREAD];
    view->focus = options->patterns[PATTERN_FOCUS];
    view->ignore = options->patterns[PATTERN_IGNORE];
    view->root = options->patterns[PATTERN_ROOT];

    bool samples = options->verb == COMMAND_RECORD || options->verb >= COMMAND_SHELL;
    char *problem = samples ? complete_sampling(options) : NULL;
    if (!problem && !(problem = choose_formats(options)))
        choose_what_to_gather(options);
    return problem;
}
