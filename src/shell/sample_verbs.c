/* The shell's commands that get samples, keep them, or let them go. */
#include "shell/verb.h"

#include "cli/command_line.h"
#include "job/save.h"
#include "profile/derive.h"
#include "util/interrupt.h"

#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_ROUNDS = 10 };

static bool parse(struct options *options, const name_list *line, struct error *error)
{
    return command_line_parse(options, (int)line->count, (char **)line->items, error);
}

bool verb_attach(struct shell *shell, const struct request *request, struct error *error)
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
    if (!parse(&given, &line, error))
        return false;
    if (!names_target(&given.sample.capture.processes))
        return fail(error, "attach needs a process id or a program's name");
    if (!shell_attach(shell, &given, error))
        return false;
    shell_clear(shell);
    return true;
}

/* The settings, and on top of them the command's own numbers. */
static bool parse_sampling(const struct shell *shell, const struct request *request,
                           struct options *options, struct error *error)
{
    AUTO_FREE name_list line = settings_as_command(&shell->settings);
    for (size_t i = 0; i < request->words.count; i++) {
        VEC_PUSH(line, i ? "--interval" : "--samples");
        VEC_PUSH(line, request->words.items[i]);
    }
    if (!parse(options, &line, error))
        return false;
    options->verbose = shell->options.verbose;
    options->quiet = shell->options.quiet;
    if (!options->has_rounds && !options->sample.duration)
        options->sample.rounds = DEFAULT_ROUNDS;
    return true;
}

bool verb_sample(struct shell *shell, const struct request *request, struct error *error)
{
    CLEANUP(options_deinit) struct options options;
    if (!parse_sampling(shell, request, &options, error))
        return false;
    identities_drop_ended(&shell->identities, &options.sample.capture.processes.pids);
    if (!names_target(&options.sample.capture.processes))
        return fail(error, "%s; type attach PID or attach NAME",
                    shell_has_target(shell) ? "the target has ended" : "there is no target");
    live_run_prepare(&options.sample);
    struct live_run run;
    bool sampled = live_run_take(&run, &options.sample, options_display(&options), error);
    interrupt_forgive();
    if (run.profile)
        shell_add(shell, run.profile);
    run.profile = NULL;
    live_run_conclude(&run);
    if (run.status.is_stuck) {
        VEC_FOR (source, shell->sources)
            if (!shell->is_loaded)
                save_rescue(&options.outputs, source->profile, "FILE.db", error);
        error_report(error);
        _exit(EXIT_FAILURE);
    }
    return sampled;
}

bool verb_load(struct shell *shell, const struct request *request, struct error *error)
{
    return shell_load(shell, &request->words, error);
}

bool verb_clear(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request, (void)error;
    shell_clear(shell);
    return true;
}

bool verb_mark(struct shell *shell, const struct request *request, struct error *error)
{
    (void)request;
    if (!shell_samples(shell, error))
        return false;
    profile_destroy(shell->mark);
    shell->mark = profile_create(false);
    profile_absorb(shell->mark, shell->profile, &(struct derivation){0});
    shell->adds_up = false;
    return true;
}
