#include "shell/redirection.h"

#include "history/search.h"
#include "output/destination.h"
#include "terminal/pager.h"
#include "util/words.h"

#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/wait.h>

static bool is_sign(char c)
{
    return c == '|' || c == '>';
}

static bool begins_word(const char *text, const char *at)
{
    return at == text || strchr(BLANKS, at[-1]);
}

/* The first sign that is neither quoted nor escaped, as words_split() has it. */
static const char *find_among_words(const char *text, bool must_begin_word)
{
    char quote = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else if (!quote && is_sign(*at) && (!must_begin_word || begins_word(text, at)))
            return at;
    }
    return NULL;
}

/* The first sign that begins a word, unless it closes a template, as in `map<a, list<b> >`. */
static const char *find_in_name(const char *text)
{
    int open_brackets = 0;
    for (const char *at = text; *at; at++) {
        bool closes = *at == '>' && open_brackets > 0 && at - text >= 2 && at[-2] == '>';
        if (is_sign(*at) && begins_word(text, at) && !closes)
            return at;
        open_brackets += (*at == '<') - (*at == '>');
    }
    return NULL;
}

bool redirection_could_begin_in(const char *name)
{
    return find_in_name(name) != NULL;
}

/* Whether the text is a function's name, or a pattern that needs a blank to match one. */
static bool names_function(const struct shell *shell, const struct verb *verb, const char *text)
{
    AUTO_PROFILE struct profile *viewed = shell_functions(shell, strcmp(verb->name, "list") == 0);
    regex_t pattern;
    bool is_pattern = regcomp(&pattern, text, REG_EXTENDED) == 0, found = false;
    for (uint32_t id = 0; !found && id < viewed->frames.count; id++) {
        const char *name = profile_frame_name(viewed, id);
        regmatch_t match;
        found = strcmp(name, text) == 0 ||
                (is_pattern && regexec(&pattern, name, 1, &match, 0) == 0 &&
                 memchr(name + match.rm_so, ' ', (size_t)(match.rm_eo - match.rm_so)));
    }
    if (is_pattern)
        regfree(&pattern);
    return found;
}

static const char *find_after_function(const struct shell *shell, const struct verb *verb,
                                       const char *text)
{
    const char *quote_end = *text && strchr("'\"", *text) ? strchr(text + 1, *text) : NULL;
    if (quote_end) {
        const char *next = quote_end + 1 + strspn(quote_end + 1, BLANKS);
        return is_sign(*next) && begins_word(text, next) ? next : NULL;
    }
    const char *sign = shell->profile ? find_in_name(text) : NULL;
    return sign && !names_function(shell, verb, text) ? sign : NULL;
}

static bool search_finds(struct shell *shell, const char *text)
{
    CLEANUP(words_deinit) word_list words = {0};
    return shell->profile && words_split(text, &words) &&
           search_has_match(&shell->options.outputs.view, shell->profile,
                            (const char *const *)words.items, words.count);
}

static const char *find_after_statement(const char *text)
{
    for (const char *end = text; (end = strchr(end, ';'));) {
        AUTO_FREE char *statement = xasprintf("%.*s", (int)(++end - text), text);
        const char *next = end + strspn(end, BLANKS);
        if (is_sign(*next) && sqlite3_complete(statement))
            return next;
    }
    return NULL;
}

static const char *find_sign(struct shell *shell, const struct verb *verb, const char *text)
{
    switch (verb->redirects) {
    case REDIRECTS_NEVER:
        break;
    case REDIRECTS_ANYWHERE:
        return find_among_words(text, false);
    case REDIRECTS_IF_BARE:
        return is_sign(*text) ? text : NULL;
    case REDIRECTS_AFTER_DASH:
        return starts_with(text, "- ") ? find_among_words(text, false) : NULL;
    case REDIRECTS_AFTER_FUNCTION:
        return find_after_function(shell, verb, text);
    case REDIRECTS_AFTER_SEARCH: {
        const char *sign = find_among_words(text, true);
        return sign && !search_finds(shell, text) ? sign : NULL;
    }
    case REDIRECTS_AFTER_STATEMENT:
        return find_after_statement(text);
    }
    return NULL;
}

bool redirection_spares_inputs(const struct shell *shell, const char *path, struct error *error)
{
    VEC_FOR (source, shell->sources)
        if (source->path && !destination_spares_input(path, source->path, error))
            return false;
    VEC_FOR (marked, shell->mark_paths)
        if (!destination_spares_input(path, *marked, error))
            return false;
    return destination_spares_input(path, "-", error);
}

static const struct format as_it_is = {.write = printout_text};

static bool take_path(struct redirection *redirection, const struct shell *shell, const char *text,
                      struct error *error)
{
    if (*text == '>')
        return fail(error, "> replaces a file; to add to one, use | cat >> FILE");
    CLEANUP(words_deinit) word_list words = {0};
    if (!words_split(text, &words))
        return fail(error, "a quote is not closed");
    if (words.count != 1 || !*words.items[0] || find_among_words(text, false))
        return fail(error, "> takes the name of one file");
    redirection->path = xstrdup(words.items[0]);
    return redirection_spares_inputs(shell, redirection->path, error) &&
           destination_check(redirection->path, &as_it_is, error);
}

bool redirection_take(struct redirection *redirection, struct shell *shell, const struct verb *verb,
                      char *text, struct error *error)
{
    *redirection = (struct redirection){0};
    const char *sign = find_sign(shell, verb, text);
    if (!sign)
        return true;
    const char *rest = sign + 1 + strspn(sign + 1, BLANKS);
    if (*sign == '|' && !*rest)
        return fail(error, "| needs a command");
    if (*sign == '|')
        redirection->command = xstrdup(rest);
    else if (!take_path(redirection, shell, rest, error))
        return false;
    char *end = text + (sign - text);
    while (end > text && strchr(BLANKS, end[-1]))
        end--;
    *end = '\0';
    return true;
}

void redirection_deinit(struct redirection *redirection)
{
    free(redirection->command);
    free(redirection->path);
}

bool redirection_deliver(const struct redirection *redirection, const struct text *output,
                         struct error *error)
{
    fflush(stdout);
    if (redirection->path)
        return destination_write(redirection->path, &as_it_is, &(struct printout){.text = output},
                                 error);
    int status = pager_feed(redirection->command, output->data, output->length);
    if (status < 0)
        return fail(error, "cannot run %.80s: %s", redirection->command, strerror(errno));
    /* sh passes on a death by a signal as a status above 128. */
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - 128;
    if (status == 0 || signal == SIGINT || signal == SIGPIPE)
        return true;
    if (WIFSIGNALED(status))
        return fail(error, "%.80s: %s", redirection->command, strsignal(signal));
    return fail(error, "%.80s: exited with status %d", redirection->command, WEXITSTATUS(status));
}
