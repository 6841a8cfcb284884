#include "shell/completion.h"

#include "shell/redirection.h"
#include "shell/verb_table.h"
#include "util/words.h"

#include <readline/readline.h>
#include <stdlib.h>

/* This is file-level only because readline passes its callbacks no argument of ours. */
static struct {
    const struct shell *shell;
    word_list offers; /* empty except during complete() */
} completion;

static void offer(const char *typed, const char *name)
{
    if (*name && starts_with(name, typed))
        VEC_PUSH(completion.offers, xstrdup(name));
}

/*
 * Offers a name, with its special characters escaped if it is to be a regular expression. The
 * target chose the name, so it may look like a redirection, such as `a > b`. Such a name is always
 * offered as an expression, spelled so that the shell cannot take it for one.
 */
static void offer_name(const char *typed, const char *name, bool as_pattern)
{
    bool is_unsafe = redirection_could_begin_in(name) || *name == '\'' || *name == '"';
    AUTO_FREE struct text spelled = {0};
    text_cut(&spelled, 0);
    for (; *name; name++) {
        if (is_unsafe && strchr(">'\"", *name))
            text_printf(&spelled, "[%c]", *name);
        else if ((as_pattern || is_unsafe) && strchr("\\^$*+?()[{|", *name))
            text_printf(&spelled, "\\%c", *name);
        else
            text_add_char(&spelled, *name);
    }
    offer(typed, spelled.data);
}

static void offer_from_samples(const char *typed, const struct verb *verb)
{
    AUTO_PROFILE struct profile *viewed =
        shell_functions(completion.shell, strcmp(verb->name, "list") == 0);
    for (uint32_t id = 0; verb->takes == TAKES_FUNCTION && id < viewed->frames.count; id++)
        offer_name(typed, profile_frame_name(viewed, id), verb->run == verb_filter);
    for (uint32_t id = 0; verb->takes != TAKES_FUNCTION && id < viewed->tallies.count; id++) {
        const struct context *context = &profile_tally(viewed, id)->context;
        AUTO_FREE char *tid = xasprintf("%d", context->tid);
        if (verb->takes == TAKES_THREAD)
            offer_name(typed, profile_string(viewed, context->name), true);
        if (context->tid && (verb->takes == TAKES_THREAD_IDS || *typed))
            offer(typed, tid);
    }
}

/* Offers the values of the setting of that name, or with no name, the settings themselves. */
static void offer_settings(const char *typed, const char *name)
{
    const struct option_spec *named = setting_named(name);
    if (named && !named->argument) {
        offer(typed, "on");
        offer(typed, "off");
    }
    const struct option_choices *choices = named ? named->choices : NULL;
    for (size_t i = choices ? choices->first : 0; choices && i < choices->end; i++)
        offer(typed, choices->names[i]);
    for (const struct option_spec *spec = option_specs; !*name && spec->name; spec++)
        if (setting_can_be_set(spec))
            offer(typed, spec->name);
}

static char *next_offer(const char *typed, int state)
{
    (void)typed, (void)state;
    return completion.offers.count ? completion.offers.items[--completion.offers.count] : NULL;
}

static char **complete(const char *typed, int start, int end)
{
    (void)end;
    AUTO_FREE char *before = xasprintf("%.*s", start, rl_line_buffer);
    char *rest = before, *name = words_take_first(&rest);
    const struct verb *verb = verb_named(name);
    enum takes takes = !*name ? TAKES_VERB : verb ? verb->takes : TAKES_TEXT;
    if (takes == TAKES_FILES ||
        (verb && verb->redirects != REDIRECTS_NEVER && redirection_could_begin_in(rest)))
        return NULL; /* readline then completes file names */

    for (const struct verb *each = verbs; takes == TAKES_VERB && each->name; each++)
        offer(typed, each->name);
    if (takes == TAKES_SETTING || takes == TAKES_VALUE)
        offer_settings(typed, takes == TAKES_VALUE ? name : words_take_first(&rest));
    if ((takes == TAKES_FUNCTION || takes == TAKES_THREAD || takes == TAKES_THREAD_IDS) && verb &&
        completion.shell->profile)
        offer_from_samples(typed, verb);
    rl_attempted_completion_over = 1;
    char **matches = rl_completion_matches(typed, next_offer);
    words_deinit(&completion.offers);
    return matches;
}

void completion_install(const struct shell *shell)
{
    completion.shell = shell;
    rl_attempted_completion_function = complete;
    static char word_breaks[] = " \t,|"; /* not const before readline 8.2 */
    rl_completer_word_break_characters = word_breaks;
    rl_completer_quote_characters = "'\"";
    rl_filename_quote_characters = " \t,|\\'\"";
}
