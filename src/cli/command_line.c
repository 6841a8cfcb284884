#include "cli/command_line.h"

#include "activity/judge.h"
#include "cli/command_table.h"
#include "cli/defaults.h"
#include "cli/option_table.h"
#include "symbol/names.h"
#include "util/clock.h"
#include "util/words.h"

#include <ctype.h>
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
        int code = FIRST_LONG + (int)(spec - option_specs), takes = !spec->argument ? no_argument
                                                                    : option_may_be_bare(spec)
                                                                        ? optional_argument
                                                                        : required_argument;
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

static const struct option_spec *option_named(const char *name)
{
    const struct option_spec *spec = option_specs;
    while (strcmp(spec->name, name) != 0)
        spec++;
    return spec;
}

static bool takes_ids(const struct option_spec *spec)
{
    return spec && (spec->letter == 'p' || spec->letter == 't');
}

static bool apply(struct options *options, const struct option_spec *spec, bool is_long,
                  const char *value, struct error *error)
{
    if (!option_applies(spec, options->verb))
        return fail_usage(error, "--%s is not for pmp %s", spec->name,
                          command_specs[options->verb].name);
    /* In `-p $(pidof x) -n 20` with no such process, the next option lands here. */
    bool swallowed = value && value[0] == '-' && (value[1] < '0' || value[1] > '9');
    if (takes_ids(spec) && (!value || swallowed))
        value = "";
    if (!value && option_may_be_bare(spec))
        value = OPTION_BARE_VALUE;
    bool good = spec->argument && !value ? fail_usage(error, "its %s is missing", spec->argument)
                                         : spec->apply(options, value, error);
    VEC_PUSH(options->given, (struct given_option){spec, value});
    return good || (is_long ? error_prefix(error, "--%s", spec->name)
                            : error_prefix(error, "-%c", spec->letter));
}

static enum command command_named(const char *word)
{
    enum command command = 0;
    while ((int)command < COMMAND_COUNT && strcmp(word, command_specs[command].name) != 0)
        command++;
    return command;
}

static bool refuse_word(const char *word, bool first, struct error *error)
{
    if ((int)command_named(word) < COMMAND_COUNT)
        return fail_usage(error, "the command '%s' must come first", word);
    if (strpbrk(word, "./"))
        return fail_usage(error, "unexpected argument '%s'; to read a file, use pmp report FILE",
                          word);
    if (*word >= '0' && *word <= '9')
        return fail_usage(error, "unexpected argument '%s'; name a process with -p PID", word);
    struct guess guess = {.typed = word};
    for (size_t i = 0; first && i < COMMAND_COUNT; i++)
        guess_consider(&guess, command_specs[i].name);
    if (guess.best)
        return fail_usage(error, "unknown command '%s'; did you mean %s?", word, guess.best);
    return fail_usage(
        error, "%s '%s'; name a process with -p PID or -b NAME, or start one with -- COMMAND",
        first ? "unknown command" : "unexpected argument", word);
}

/* pt-pmp's -s and -k take a value. */
static bool refuse_habit(const struct option_spec *last, const char *value, struct error *error)
{
    if (last->letter == 's')
        return fail_usage(
            error,
            "-s shows source lines, and takes no value; for pt-pmp's interval, use -i %s with -n",
            value);
    return fail_usage(
        error, "-k shows kernel frames, and takes no value; for pt-pmp's -k, use --save-samples %s",
        value);
}

static bool is_habit(const struct options *options, const struct option_spec *last,
                     const char *value)
{
    return last && options->verb == COMMAND_RECORD && (int)command_named(value) == COMMAND_COUNT &&
           (last->letter == 'k' || (last->letter == 's' && isdigit((unsigned char)*value)));
}

static bool take_word(struct options *options, const char *word, bool first, struct error *error)
{
    if (first && (int)command_named(word) < COMMAND_COUNT)
        options->verb = command_named(word);
    else if (first && strcmp(word, "help") == 0)
        options->action = ACTION_OVERVIEW;
    else if (command_specs[options->verb].most_words)
        VEC_PUSH(options->words, word);
    else
        return refuse_word(word, first, error);
    return true;
}

static bool read_words(struct options *options, int argc, char **argv, struct error *error)
{
    CLEANUP(grammar_deinit) struct grammar grammar;
    grammar_init(&grammar);
    const struct option_spec *last = NULL;
    optind = 0;
    for (int code, at = 1;
         (code = getopt_long(argc, argv, grammar.letters.data, grammar.words.items, NULL)) != -1;
         at = optind) {
        bool is_long = starts_with(argv[at], "--");
        if (code == PLAIN_WORD && is_habit(options, last, optarg))
            return refuse_habit(last, optarg, error);
        if (code == '?' && !is_long && last && argv[at][1] == last->letter &&
            is_habit(options, last, argv[at] + 2))
            return refuse_habit(last, argv[at] + 2, error);
        /* As in `pmp time -p 12 fsync`. */
        if (code == PLAIN_WORD && options->verb == COMMAND_TIME && !isdigit((unsigned char)*optarg))
            last = NULL;
        if (code == PLAIN_WORD && !takes_ids(last)) {
            if (!take_word(options, optarg, at == 1, error))
                return false;
            if (options->action != ACTION_RUN)
                return true;
            continue;
        }
        if (code == '?' && is_long && spec_of(optopt))
            return fail_usage(error, "--%s takes no value", spec_of(optopt)->name);
        if (code == '?')
            return is_long ? fail_usage(error, "unknown or ambiguous option '%s'", argv[at])
                           : fail_usage(error, "unknown option '-%c'", optopt);
        if (code != PLAIN_WORD)
            last = spec_of(code == ':' ? optopt : code);
        if (!last || !apply(options, last, is_long, code == ':' ? NULL : optarg, error))
            return false;
        if (options->action == ACTION_HELP && at == 1)
            options->action = ACTION_OVERVIEW;
        if (options->action != ACTION_RUN)
            return true;
    }
    if ((options->verb <= COMMAND_WHY || options->verb == COMMAND_TIME) && optind < argc)
        options->command = argv + optind;
    if (options->verb == COMMAND_WATCH && optind < argc)
        return fail_usage(error,
                          "pmp watch starts no command; name a server with -p PID or -b NAME");
    while (!options->command && optind < argc)
        VEC_PUSH(options->words, argv[optind++]);
    return true;
}

bool command_line_parse(struct options *options, int argc, char **argv, struct error *error)
{
    *options = (struct options){
        .sample = {.capture.choice = CHOOSE_AUTO, .interval = 100 * MILLISECOND},
        .outputs.view = {.rename = name_short, .judge = activity_judge, .brief = true},
        .watch = {.before = 30 * SECOND, .after = 10 * SECOND},
        .timing.budget = 5,
        .fail_over = -1};
    const char *capture = getenv("PMP_CAPTURE");
    if (capture && *capture && !option_named("capture")->apply(options, capture, error))
        return error_prefix(error, "PMP_CAPTURE");
    options->has_capture = false;
    return read_words(options, argc, argv, error) &&
           (options->action != ACTION_RUN || defaults_fill_in(options, error));
}
