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
    if (!option_applies(spec, options->verb))
        return fail(options,
                    xasprintf("--%s is for sampling processes, not for pmp report", spec->name));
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
    if (strcmp(word, "report") == 0 || strcmp(word, "record") == 0)
        return xasprintf("the command '%s' must come first", word);
    if (strpbrk(word, "./"))
        return xasprintf("unexpected argument '%s'; to read a file, use pmp report FILE", word);
    if (*word >= '0' && *word <= '9')
        return xasprintf("unexpected argument '%s'; name a process with -p PID", word);
    return xasprintf("%s '%s'; name a process with -p PID or -b NAME, or start one with -- COMMAND",
                     first ? "unknown command" : "unexpected argument", word);
}

static bool take_word(struct options *options, const char *word, bool first)
{
    if (options->verb == COMMAND_REPORT)
        VEC_PUSH(options->sources, word);
    else if (first && strcmp(word, "report") == 0)
        options->verb = COMMAND_REPORT;
    else if (!first || strcmp(word, "record") != 0)
        return fail(options, explain_word(word, first));
    return true;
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
        if (code == PLAIN_WORD && !takes_ids(last)) {
            if (!take_word(options, optarg, at == 1))
                return false;
            continue;
        }
        if (code == '?' && is_long && spec_of(optopt))
            return fail(options, xasprintf("--%s takes no value", spec_of(optopt)->name));
        if (code == '?')
            return fail(options, is_long ? xasprintf("unknown or ambiguous option '%s'", argv[at])
                                         : xasprintf("unknown option '-%c'", optopt));
        if (code != PLAIN_WORD)
            last = spec_of(code == ':' ? optopt : code);
        if (!last || !apply(options, last, is_long, code == ':' ? NULL : optarg))
            return false;
        if (options->action != ACTION_RUN)
            return true;
    }
    while (options->verb == COMMAND_REPORT && optind < argc)
        VEC_PUSH(options->sources, argv[optind++]);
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
        options->sample.timeline |= output->format->shape == SHAPE_BACKTRACES;
    }
    return true;
}

static bool complete_sampling(struct options *options)
{
    struct sample_settings *sample = &options->sample;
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
    return true;
}

static bool complete(struct options *options)
{
    struct sample_settings *sample = &options->sample;
    struct view *view = &options->view;
    if (!options->sources.count)
        VEC_PUSH(options->sources, "-");
    if ((options->verb == COMMAND_RECORD && !complete_sampling(options)) ||
        !choose_formats(options))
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
    return read_words(options, argc, argv) && (options->action != ACTION_RUN || complete(options));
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
    free(options->sources.items);
    free(options->outputs.items);
    free(options->error);
}
