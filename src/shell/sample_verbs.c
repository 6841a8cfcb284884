/* The shell's commands that get samples, keep them, or let them go. */
#include "shell/verb.h"

#include "history/save.h"
#include "profile/derive.h"
#include "util/interrupt.h"

#include <stdlib.h>
#include <unistd.h>

bool verb_sample(struct shell *shell, const struct request *request, struct error *error)
{
    CLEANUP(options_deinit) struct options options;
    if (!shell_sampling_options(shell, &request->words, &options, error))
        return false;
    identities_drop_ended(&shell->identities, &options.sample.capture.processes.pids);
    if (!names_target(&options.sample.capture.processes))
        return fail(error, "%s; type attach PID or attach NAME",
                    shell_has_target(shell) ? "the target has ended" : "there is no target");
    loop_prepare(&options.sample);
    struct live_run run = {.settings = &options.sample,
                           .display = options_display(&options),
                           .has_hinted = shell->has_hinted};
    struct loop loop = {.settings = &options.sample,
                        .sink = {{.attend = live_run_show_progress}, live_run_collect, &run}};
    struct sampler *sampler = sampler_create(&options.sample, error);
    bool is_stuck = sampler && !loop_run(&loop, sampler, error);
    interrupt_forgive();
    shell->has_hinted = run.has_hinted;
    if (run.profile)
        shell_add(shell, run.profile);
    run.profile = NULL;
    live_run_conclude(&run);
    if (is_stuck) {
        VEC_FOR (source, shell->sources)
            if (!shell->is_loaded)
                save_rescue(&options.outputs, source->profile, "FILE.db", error);
        error_report(error);
        _exit(EXIT_FAILURE);
    }
    return !error_is_set(error);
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
    words_deinit(&shell->mark_paths);
    VEC_FOR (source, shell->sources)
        if (source->path)
            VEC_PUSH(shell->mark_paths, xstrdup(source->path));
    shell->adds_up = false;
    return true;
}
