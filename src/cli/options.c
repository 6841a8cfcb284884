#include "cli/options.h"

#include "cli/option_table.h"
#include "symbol/names.h"
#include "util/clock.h"

#include <getopt.h>
#include <stdlib.h>

/* What getopt returns for a word that is no option, and for the first long option. */
enum { PLAIN_WORD = 1, FIRST_LONG = 256 };

struct grammar {
    struct text letters;
    VEC(struct option) words;
};

static void grammar_deinit(struct grammar *grammar)
{
    free(grammar->letters.data);
    free(grammar->words.items);
}

static void grammar_init(struct grammar *grammar)
{
    *grammar = (struct grammar){0};
    text_add(&grammar->letters, "-:"); /* keep the words in order, and print nothing */
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        int code = FIRST_LONG + (int)(spec - option_specs), takes = spec->argument != NULL;
        if (spec->letter)
            text_printf(&grammar->letters, "%c%s", spec->letter, takes ? ":" : "");
        VEC_PUSH(grammar->words, (struct option){spec->name, takes, NULL, code});
        if (spec->alias)
            VEC_PUSH(grammar->words, (struct option){spec->alias, takes, NULL, code});
    }
    VEC_PUSH(grammar->words, (struct option){0});
}

static const struct option_spec *spec_of(int code)
{
    if (code >= FIRST_LONG)
        return &option_specs[code - FIRST_LONG];
    for (const struct option_spec *spec = option_specs; code && spec->name; spec++)
        if (spec->letter == code)
            return spec;
    return NULL;
}

/* Takes over `error`. */
static bool fail(struct options *options, char *error)
{
    options->error = error;
    return false;
}

static bool takes_ids(const struct option_spec *spec)
{
    return spec && (spec->letter == 'p' || spec->letter == 't');
}

static bool apply(struct options *options, const struct option_spec *spec, bool is_long,
                  const char *value)
{
    /* In `-p $(pidof x) -n 20` with no such process, the next option lands here. */
    bool swallowed = value && value[0] == '-' && (value[1] < '0' || value[1] > '9');
    if (takes_ids(spec) && (!value || swallowed))
        value = "";
    AUTO_FREE char *problem = spec->argument && !value
                                  ? xasprintf("its %s is missing", spec->argument)
                                  : spec->apply(options, value);
    if (!problem)
        return true;
    return fail(options, is_long ? xasprintf("--%s: %s", spec->name, problem)
                                 : xasprintf("-%c: %s", spec->letter, problem));
}

static char *explain_word(const char *word, bool first)
{
    if (*word >= '0' && *word <= '9')
        return xasprintf("unexpected argument '%s'; name a process with -p PID", word);
    return xasprintf("%s '%s'; name a process with -p PID or -b NAME, or start one with -- COMMAND",
                     first ? "unknown command" : "unexpected argument", word);
}

static bool read_words(struct options *options, int argc, char **argv)
{
    CLEANUP(grammar_deinit) struct grammar grammar;
    grammar_init(&grammar);
    const struct option_spec *last = NULL;
    optind = 0;
    for (int code, at = 1;
         (code = getopt_long(argc, argv, grammar.letters.data, grammar.words.items, NULL)) != -1;
         at = optind) {
        bool is_long = starts_with(argv[at], "--");
        if (code == PLAIN_WORD && at == 1 && strcmp(optarg, "record") == 0)
            continue;
        if (code == PLAIN_WORD && !takes_ids(last))
            return fail(options, explain_word(optarg, at == 1));
        if (code == '?' && is_long && spec_of(optopt))
            return fail(options, xasprintf("--%s takes no value", spec_of(optopt)->name));
        if (code == '?')
            return fail(options, is_long ? xasprintf("unknown or ambiguous option '%s'", argv[at])
                                         : xasprintf("unknown option '-%c'", optopt));
        if (code != PLAIN_WORD)
            last = spec_of(code == ':' ? optopt : code);
        if (!last || !apply(options, last, is_long, code == ':' ? NULL : optarg))
            return false;
        if (options->action != ACTION_RECORD)
            return true;
    }
    if (optind < argc)
        options->command = argv + optind;
    return true;
}

static bool choose_formats(struct options *options)
{
    if (!options->outputs.count)
        VEC_PUSH(options->outputs, (struct output){.path = "-"});
    VEC_FOR (output, options->outputs) {
        bool by_flag = options->format && options->outputs.count == 1;
        if (!by_flag && format_is_reserved(output->path))
            return fail(options, xasprintf("-o %s: pmp does not write that kind of file; name "
                                           "another, or choose a format with -f",
                                           output->path));
        output->format = by_flag ? NULL : format_of_path(output->path);
        if (!output->format)
            output->format = options->format ? options->format : formats;
        options->sample.timeline |= output->format->needs_timeline;
    }
    return true;
}

static bool complete(struct options *options)
{
    struct sample_settings *sample = &options->sample;
    struct view *view = &options->view;
    bool attaches = sample->pids.count || sample->binaries.count;
    if (!attaches && !options->command && !sample->tids.count)
        return fail(options, xstrdup("no target; give -p PID, -b NAME or -- COMMAND"));
    if (!attaches && !options->command)
        VEC_FOR (tid, sample->tids)
            VEC_PUSH(sample->pids, *tid);

    bool open_ended = sample->duration || options->command;
    if (options->has_interval && !options->has_rounds && !open_ended)
        return fail(options, xstrdup("-i is the interval between rounds, and needs -n or -d; for a "
                                     "number of rounds, as pt-pmp's -i, use -n"));
    if (!options->has_rounds)
        sample->rounds = !open_ended;
    if (!choose_formats(options))
        return false;

    sample->thread_pattern = view->thread = options->patterns[PATTERN_THREAD];
    view->focus = options->patterns[PATTERN_FOCUS];
    view->ignore = options->patterns[PATTERN_IGNORE];
    view->root = options->patterns[PATTERN_ROOT];
    sample->keep_ids =
        sample->timeline || view_groups_by(view, BY_PROCESS) || view_groups_by(view, BY_THREAD);
    sample->follow_names = sample->keep_ids || view->thread || view_groups_by(view, BY_NAME);
    return true;
}

bool options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.sample.interval = 100 * MILLISECOND, .view.rename = name_short};
    return read_words(options, argc, argv) &&
           (options->action != ACTION_RECORD || complete(options));
}

void options_deinit(struct options *options)
{
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        if (options->patterns[i])
            regfree(options->patterns[i]);
        free(options->patterns[i]);
    }
    free(options->sample.pids.items);
    free(options->sample.tids.items);
    free(options->sample.binaries.items);
    free(options->sample.debug.folders.items);
    free(options->outputs.items);
    free(options->error);
}

void options_print_help(FILE *stream)
{
    fputs("Usage: pmp [record] -p PID... [options]\n"
          "       pmp [record] -b NAME [options]\n"
          "       pmp [record] [options] -- COMMAND...\n"
          "\n"
          "Shows what every thread of a process is doing, running or blocked, as counts of\n"
          "equal stacks. Sleeping threads are not stopped; running ones pause for\n"
          "microseconds.\n",
          stream);
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        if (spec->heading)
            fprintf(stream, "\n%s:\n", spec->heading);
        char letter[] = {'-', spec->letter, ',', '\0'};
        AUTO_FREE char *spelling =
            xasprintf("--%s %s", spec->name, spec->argument ? spec->argument : "");
        fprintf(stream, "  %3s %-18s%s\n", spec->letter ? letter : "", spelling, spec->help);
    }
    fputs("\nExamples:\n"
          "  pmp -p $(pidof mysqld) -n 20 -i 0.5\n"
          "  pmp -b postgres -d 30 -f folded | flamegraph.pl > postgres.svg\n"
          "\n"
          "See pmp(1) for more.\n",
          stream);
}
