#include "shell/verb_table.h"

#include "shell/redirection.h"
#include "util/interrupt.h"
#include "util/words.h"

#include <stdlib.h>

static bool verb_help(struct shell *shell, const struct request *request, struct error *error);

static bool verb_quit(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request, (void)error;
    shell->is_over = true;
    return true;
}

#define FUNCTION_DETAILS "F is a function's name, or else a regular expression for several."
#define FILTER_DETAILS "Without an argument, it lifts this filter. No samples are dropped."

const struct verb verbs[] = {
    {"attach", "PID...|NAME", verb_attach, TAKES_WORDS, REDIRECTS_NEVER, 1, SIZE_MAX,
     "choose the processes to sample",
     "It also takes options, as in: attach -p 812 --children\n"
     "Nothing is done to a process except during sample."},
    {"sample", "[N [INTERVAL]]", verb_sample, TAKES_WORDS, REDIRECTS_NEVER, 0, 2,
     "take N rounds, and add them to those taken",
     "The default is 10 rounds, 0.1 s apart. With 0, it goes on until Ctrl-C, which\n"
     "keeps what was taken. After attach, load or mark, it starts afresh."},
    {"load", "SOURCE...", verb_load, TAKES_FILES, REDIRECTS_NEVER, 1, SIZE_MAX,
     "replace the samples with stores, cores or dumps",
     "A store's runs can be picked, as in: load mysqld.db@since=2h"},
    {"runs", "", verb_runs, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0,
     "list the runs that the samples come from", NULL},
    {"clear", "", verb_clear, TAKES_WORDS, REDIRECTS_NEVER, 0, 0, "forget the samples", NULL},

    {"why", "", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0,
     "what holds threads up, and who is to blame", "It judges the threads that the filters leave."},
    {"stacks", "[N]", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 1, "count equal stacks",
     "With N, only the N most frequent."},
    {"top", "[N]", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 1,
     "the functions with the most samples", "N is 20 by default, and 0 for all."},
    {"tree", "", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0, "the call tree",
     "See also: set min 2, and set invert on"},
    {"threads", "", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0,
     "each thread's states, CPU use and run-queue delay", NULL},
    {"bt", "[TID...]", verb_bt, TAKES_THREAD_IDS, REDIRECTS_ANYWHERE, 0, SIZE_MAX,
     "each thread's backtrace in each round",
     "With ids, only those threads, whatever the filters. See also: threads"},
    {"waits", "", verb_show, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0,
     "what threads wait for, and who holds it", NULL},
    {"callers", "F", verb_inspect, TAKES_FUNCTION, REDIRECTS_AFTER_FUNCTION, 1, 1,
     "who calls a function", FUNCTION_DETAILS},
    {"callees", "F", verb_inspect, TAKES_FUNCTION, REDIRECTS_AFTER_FUNCTION, 1, 1,
     "what a function calls", FUNCTION_DETAILS},
    {"list", "F", verb_inspect, TAKES_FUNCTION, REDIRECTS_AFTER_FUNCTION, 1, 1,
     "its source lines, with their counts", FUNCTION_DETAILS},

    {"focus", "[REGEX]", verb_filter, TAKES_FUNCTION, REDIRECTS_NEVER, 0, 1,
     "keep stacks with a matching frame", FILTER_DETAILS},
    {"ignore", "[REGEX]", verb_filter, TAKES_FUNCTION, REDIRECTS_NEVER, 0, 1,
     "drop stacks with a matching frame", FILTER_DETAILS},
    {"root", "[REGEX]", verb_filter, TAKES_FUNCTION, REDIRECTS_NEVER, 0, 1,
     "keep what lies under the outermost match", FILTER_DETAILS},
    {"thread", "[REGEX|TID]", verb_thread, TAKES_THREAD, REDIRECTS_NEVER, 0, 1,
     "only threads with a matching name, or that id",
     "Without an argument, it lifts this filter. While a REGEX is set, sample leaves\n"
     "other threads alone. A number that is part of a thread's name is a REGEX."},
    {"state", "[LIST]", verb_filter, TAKES_VALUE, REDIRECTS_NEVER, 0, 1,
     "only running, sleeping, disk, stopped", FILTER_DETAILS},
    {"activity", "[LIST]", verb_filter, TAKES_VALUE, REDIRECTS_NEVER, 0, 1,
     "only cpu, queued, lock, disk, network, wait, idle", FILTER_DETAILS},
    {"active", "[on|off]", verb_active, TAKES_VALUE, REDIRECTS_NEVER, 0, 1,
     "all but the idle threads", NULL},
    {"set", "[NAME [VALUE]]", verb_set, TAKES_SETTING, REDIRECTS_IF_BARE, 0, 1,
     "list the settings, or change one",
     "The settings are the long options, as in: set depth 5, or set source on\n"
     "set by query groups stacks by statement. Statements are read without their\n"
     "literals; set queries full keeps those, and set queries none reads nothing."},
    {"reset", "[NAME]", verb_reset, TAKES_SETTING, REDIRECTS_NEVER, 0, 1,
     "lift all filters and views, or one setting", NULL},

    {"mark", "", verb_mark, TAKES_WORDS, REDIRECTS_NEVER, 0, 0,
     "keep the samples as the base for diff", "The next sample starts afresh."},
    {"diff", "", verb_diff, TAKES_WORDS, REDIRECTS_ANYWHERE, 0, 0,
     "what has changed since the mark", NULL},
    {"search", "WORD...", verb_search, TAKES_WORDS, REDIRECTS_AFTER_SEARCH, 1, SIZE_MAX,
     "find functions and files", NULL},
    {"sql", "QUERY", verb_sql, TAKES_TEXT, REDIRECTS_AFTER_STATEMENT, 1, 1,
     "ask the samples in read-only SQL",
     "The views are executable, stack_run, stack_sample, stack_node and\n"
     "stack_node_data. Filters do not apply. Before | or >, end the query with ;"},
    {"save", "FILE [FORMAT]", verb_save, TAKES_FILES, REDIRECTS_AFTER_DASH, 1, 2,
     "write the current view to a file",
     "Without FORMAT, the extension chooses, as for -o. Of the filters, only thread\nnarrows what goes into a store."},
    {"help", "[COMMAND]", verb_help, TAKES_VERB, REDIRECTS_ANYWHERE, 0, 1,
     "list the commands, or explain one", NULL},
    {"quit", "", verb_quit, TAKES_WORDS, REDIRECTS_NEVER, 0, 0, "leave, as Ctrl-D does", NULL},
    {0},
};

const struct verb *verb_named(const char *name)
{
    if (strcmp(name, "exit") == 0 || strcmp(name, "q") == 0)
        name = "quit";
    for (const struct verb *verb = verbs; verb->name; verb++)
        if (strcmp(verb->name, name) == 0)
            return verb;
    return NULL;
}

static const struct verb *find_verb(const char *name, struct error *error)
{
    const struct verb *found = verb_named(name);
    if (found)
        return found;
    struct guess guess = {.typed = name};
    for (const struct verb *verb = verbs; verb->name; verb++)
        guess_consider(&guess, verb->name);
    if (guess.best)
        fail(error, "unknown command '%.40s'; did you mean %s?", name, guess.best);
    else
        fail(error, "unknown command '%.40s'; help lists them", name);
    return NULL;
}

static bool verb_help(struct shell *shell, const struct request *request, struct error *error)
{
    const struct verb *one =
        request->words.count ? find_verb(request->words.items[0], error) : NULL;
    if (request->words.count && !one)
        return false;
    for (const struct verb *verb = verbs; verb->name; verb++) {
        if (one && verb != one)
            continue;
        printout_styled(&shell->out, STYLE_HEADING, "%s", verb->name);
        fprintf(shell->out.stream, " %-*s %s\n", 23 - (int)strlen(verb->name), verb->arguments,
                verb->help);
    }
    if (one && one->details)
        fprintf(shell->out.stream, "%s\n", one->details);
    if (!one)
        fputs("\nEnd a line in | COMMAND or > FILE to send its output there.\n", shell->out.stream);
    return true;
}

static bool run_verb(struct shell *shell, const struct verb *verb, char *rest, struct error *error)
{
    CLEANUP(words_deinit) word_list words = {0};
    if (verb->takes >= TAKES_WORDS && !words_split(rest, &words))
        return fail(error, "a quote is not closed");
    size_t count = verb->takes >= TAKES_WORDS ? words.count : *rest != '\0';
    if (count < verb->fewest || count > verb->most)
        return fail(error, "the form is: %s %s", verb->name, verb->arguments);
    return verb->run(shell,
                     &(struct request){verb,
                                       verb->takes == TAKES_TEXT ? rest : words_unquote(rest),
                                       {(const char **)words.items, words.count, 0}},
                     error);
}

/* The output is buffered first, so that a verb that fails replaces no file and starts no command.
 */
static bool run_redirected(struct shell *shell, const struct verb *verb, char *rest,
                           const struct redirection *redirection, struct error *error)
{
    AUTO_FREE struct text output = {0};
    struct printout usual = shell->out;
    shell->out = (struct printout){.stream = open_memstream(&output.data, &output.length)};
    if (!shell->out.stream)
        out_of_memory();
    shell->is_redirected = true;
    bool ran = run_verb(shell, verb, rest, error);
    if (fclose(shell->out.stream) != 0)
        out_of_memory();
    shell->is_redirected = false;
    shell->out = usual;
    return ran && !interrupt_requested() && redirection_deliver(redirection, &output, error);
}

bool verb_run_line(struct shell *shell, const char *line, struct error *error)
{
    line += strspn(line, BLANKS);
    if (!*line || *line == '#')
        return true;
    size_t length = 1 + strcspn(line + 1, BLANKS "|>");
    AUTO_FREE char *copy = xasprintf("%.*s %s", (int)length, line, line + length);
    char *rest = copy;
    const struct verb *verb = find_verb(words_take_first(&rest), error);
    if (!verb)
        return false;
    CLEANUP(redirection_deinit) struct redirection redirection = {0};
    if (!redirection_take(&redirection, shell, verb, rest, error))
        return false;
    if (redirection.command || redirection.path)
        return run_redirected(shell, verb, rest, &redirection, error);
    if (line[length] == '|' || line[length] == '>')
        return fail(error, "the form is: %s %s", verb->name, verb->arguments);
    return run_verb(shell, verb, rest, error);
}
