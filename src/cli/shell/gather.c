/* The shell's commands that get samples, keep them, or let them go. */
#include "cli/shell/verbs.h"

#include "cli/save.h"
#include "profile/derive.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_ROUNDS = 10 };

static bool parse(struct options *options, const name_list *line)
{
    if (!options_parse(options, (int)line->count, (char **)line->items))
        message_error("%s", options->error);
    return !options->error;
}

bool verb_attach(struct session *session, const struct request *request)
{
    AUTO_FREE name_list line = settings_as_command(&(setting_list){0});
    bool bare = true;
    VEC_FOR (word, request->words) {
        bare = bare && **word != '-';
        if (bare)
            VEC_PUSH(line, (*word)[strspn(*word, "0123456789,")] ? "-b" : "-p");
        VEC_PUSH(line, *word);
    }
    CLEANUP(options_deinit) struct options given;
    if (!parse(&given, &line))
        return false;
    if (!names_target(&given.sample)) {
        message_error("attach needs a process id or a program's name");
        return false;
    }
    if (!session_attach(session, &given))
        return false;
    session_clear(session);
    return true;
}

/* The settings, and on top of them the command's own numbers. */
static bool parse_sampling(const struct session *session, const struct request *request,
                           struct options *options)
{
    AUTO_FREE name_list line = settings_as_command(&session->settings);
    for (size_t i = 0; i < request->words.count; i++) {
        VEC_PUSH(line, i ? "--interval" : "--samples");
        VEC_PUSH(line, request->words.items[i]);
    }
    if (!parse(options, &line))
        return false;
    options->verbose = session->options.verbose;
    options->quiet = session->options.quiet;
    if (!options->has_rounds && !options->sample.duration)
        options->sample.rounds = DEFAULT_ROUNDS;
    return true;
}

bool verb_sample(struct session *session, const struct request *request)
{
    CLEANUP(options_deinit) struct options options;
    if (!parse_sampling(session, request, &options))
        return false;
    take_drop_ended(&session->pins, &options.sample.pids);
    if (!names_target(&options.sample)) {
        message_error("%s; type attach PID or attach NAME",
                      session_has_target(session) ? "the target has ended" : "there is no target");
        return false;
    }
    take_prepare(&options.sample);
    struct taking taking = take_run(&options, &options.sample);
    interrupt_forgive();
    bool sampled = taking.profile != NULL;
    if (sampled)
        session_add(session, taking.profile);
    taking.profile = NULL;
    taking_conclude(&taking);
    if (taking.stuck) {
        VEC_FOR (source, session->sources)
            if (!session->is_loaded)
                save_rescue(&options, source->profile, "FILE.db");
        _exit(EXIT_FAILURE);
    }
    return sampled;
}

bool verb_load(struct session *session, const struct request *request)
{
    return session_load(session, &request->words) == EXIT_SUCCESS;
}

bool verb_clear(struct session *session, const struct request *request)
{
    (void)request;
    session_clear(session);
    return true;
}

bool verb_mark(struct session *session, const struct request *request)
{
    (void)request;
    if (!session_samples(session))
        return false;
    profile_destroy(session->mark);
    session->mark = profile_create(false);
    profile_absorb(session->mark, session->profile, &(struct derivation){0});
    session->adds_up = false;
    return true;
}
