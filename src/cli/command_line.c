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

/* What getopt returns for an argument that is not an option, and for the first long option. */
enum { PLAIN_WORD = 1, FIRST_LONG = 256 };

/* Spells the table of options in the two forms that getopt_long() takes. */
static struct option *spell_for_getopt(struct text *letters)
{
    VEC(struct option) words = {0};
    text_add(letters, "-:"); /* keep the arguments in order, and print no messages */
    for (const struct option_spec *spec = option_specs; spec->name; spec++) {
        int code = FIRST_LONG + (int)(spec - option_specs);
        int takes = !spec->argument            ? no_argument
                    : option_may_be_bare(spec) ? optional_argument
                                               : required_argument;
        if (spec->letter)
            text_printf(letters, "%c%s", spec->letter, takes ? ":" : "");
        VEC_PUSH(words, (struct option){spec->name, takes, NULL, code});
        if (spec->alias)
            VEC_PUSH(words, (struct option){spec->alias, takes, NULL, code});
    }
    VEC_PUSH(words, (struct option){0});
    return words.items;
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
    /* In `-p $(pidof x) -n 20` with no such process, getopt takes -n for the value of -p. */
    bool swallowed = value && value[0] == '-' && (value[1] < '0' || value[1] > '9');
    if ((takes_ids(spec) && (!value || swallowed)) || (!value && option_may_be_bare(spec)))
        value = "";
    bool good = spec->argument && !value ? fail_usage(error, "its %s is missing", spec->argument)
                                         : option_read(spec, options, value, error);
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

/*
 * In pt-pmp, -s and -k take a value. Someone who gives them one here is told what to write instead.
 * `last` is the option that came before the value. Returns true for any other argument.
 */
static bool check_pt_pmp_value(const struct options *options, const struct option_spec *last,
                               const char *value, struct error *error)
{
    if (!last || options->verb != COMMAND_RECORD || (int)command_named(value) < COMMAND_COUNT)
        return true;
    if (last->letter == 's' && isdigit((unsigned char)*value))
        return fail_usage(
            error,
            "-s shows source lines, and takes no value; for pt-pmp's interval, use -i %s with -n",
            value);
    return last->letter != 'k' ||
           fail_usage(
               error,
               "-k shows kernel frames, and takes no value; for pt-pmp's -k, use --save-samples %s",
               value);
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
    AUTO_FREE struct text letters = {0};
    AUTO_FREE struct option *words = spell_for_getopt(&letters);
    const struct option_spec *last = NULL;
    optind = 0;
    for (int code, at = 1; (code = getopt_long(argc, argv, letters.data, words, NULL)) != -1;
         at = optind) {
        bool is_long = starts_with(argv[at], "--");
        if (code == PLAIN_WORD && !check_pt_pmp_value(options, last, optarg, error))
            return false;
        if (code == '?' && !is_long && last && argv[at][1] == last->letter &&
            !check_pt_pmp_value(options, last, argv[at] + 2, error))
            return false;
        /* More ids may follow -p or -t. In `pmp time -p 12 fsync`, the function ends that list. */
        if (code == PLAIN_WORD && options->verb == COMMAND_TIME && !isdigit((unsigned char)*optarg))
            last = NULL;
        if (code == PLAIN_WORD && !takes_ids(last)) {
            if (!take_word(options, optarg, at == 1, error))
                return false;
            if (options->action != ACTION_RUN && optind < argc &&
                (int)command_named(argv[optind]) < COMMAND_COUNT) {
                options->verb = command_named(argv[optind]);
                options->action = ACTION_HELP;
            }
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
        if (options->wants_help)
            options->action = at == 1 ? ACTION_OVERVIEW : ACTION_HELP;
        if (options->wants_version)
            options->action = ACTION_VERSION;
        if (options->action != ACTION_RUN)
            return true;
    }
    if (command_is_in(options->verb, IN(RECORD) | IN(WHY) | IN(TIME)) && optind < argc)
        options->command = argv + optind;
    if (options->verb == COMMAND_WATCH && optind < argc)
        return fail_usage(error,
                          "pmp watch starts no command; name a server with -p PID or -b NAME");
    while (!options->command && optind < argc)
        VEC_PUSH(options->words, argv[optind++]);
    return true;
}

static bool start_options(struct options *options, struct error *error)
{
    *options = (struct options){
        .sample = {.capture.choice = CHOOSE_AUTO, .interval = 100 * MILLISECOND},
        .outputs.view = {.rename = name_short, .judge = activity_judge, .brief = true},
        .watch = {.before = 30 * SECOND, .after = 10 * SECOND},
        .timing.budget = 5,
        .outputs.fail_over = -1};
    const char *capture = getenv("PMP_CAPTURE");
    if (capture && *capture && !option_read(option_named("capture"), options, capture, error))
        return error_prefix(error, "PMP_CAPTURE");
    return true;
}

bool command_line_parse(struct options *options, int argc, char **argv, struct error *error)
{
    return start_options(options, error) && read_words(options, argc, argv, error) &&
           (options->action != ACTION_RUN || defaults_fill_in(options, error));
}

bool command_line_apply(struct options *options, enum command verb, const given_list *given,
                        struct error *error)
{
    bool good = start_options(options, error);
    options->verb = verb;
    VEC_FOR (option, *given)
        good = good && apply(options, option->spec, true, option->value, error);
    return good && defaults_fill_in(options, error);
}
