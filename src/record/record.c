#include "record/record.h"

#include "history/save.h"
#include "target/command.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <stdlib.h>
#include <unistd.h>

struct recorder {
    struct live_run run; /* first, so that live_run_show_progress() can take the same `arg` */
    const struct recording *recording;
    struct outputs outputs; /* those of the recording, with one folder for all rescued runs */
    bool has_sampled, has_failed;
};

static void write_run(const struct outputs *outputs, const struct profile *profile,
                      uint64_t samples_of_others, struct error *error)
{
    if (outputs_have_store(outputs) && !outputs->save.executable &&
        3 * samples_of_others > profile->samples)
        message_warn(
            "the run is stored under %s, its first process, though much of it is of other programs; --exe and --label choose otherwise",
            profile_string(profile, profile->runs.items[0].executable));
    save_run(outputs, profile, error);
    outputs_write(outputs, profile, NULL, error);
}

static enum loop_next take_run(void *arg, struct sampler *sampler, struct error *error)
{
    struct recorder *self = arg;
    struct sampler_status status = sampler_status(sampler);
    live_run_collect(&self->run, sampler, error);
    const struct profile *profile = self->run.profile;
    if (profile)
        write_run(&self->outputs, profile, status.samples_of_others, error);
    self->has_sampled |= profile != NULL;
    bool is_last = !self->recording->every || (!self->has_sampled && !status.has_targets);
    /* An empty run among many is no failure, as a server may be restarted. */
    if (error_report(error) && (profile || is_last))
        self->has_failed = true;
    live_run_conclude(&self->run);
    return is_last ? LOOP_END : LOOP_GO_ON;
}

/* Takes over the sampler. Returns whether all went well. */
static bool take_runs(const struct recording *recording, struct sampler *sampler)
{
    struct recorder self = {.run = {.settings = recording->settings, .display = recording->display},
                            .recording = recording,
                            .outputs = *recording->outputs};
    AUTO_FREE char *rescue_folder = NULL;
    self.outputs.save.rescue_folder = &rescue_folder;
    struct loop loop = {.settings = recording->settings,
                        .every = recording->every,
                        .on_loss = recording->every ? LOSS_IS_REPORTED : LOSS_ENDS_LOOP,
                        .sink = {{.attend = live_run_show_progress}, take_run, &self}};
    AUTO_ERROR struct error error = {0};
    /* A continuous profiler that is stuck must fail, so that its supervisor starts it again. */
    if (!loop_run(&loop, sampler, &error))
        _exit(self.has_failed || recording->every ? EXIT_FAILURE : EXIT_SUCCESS);
    return !self.has_failed && (self.has_sampled || recording->command);
}

int record(const struct recording *recording)
{
    struct sample_settings *settings = recording->settings;
    settings->recurs = recording->every != 0;
    AUTO_ERROR struct error error = {0};
    /* To load the BPF program takes long enough to miss the beginning of a command. */
    struct sampler *sampler = sampler_load(settings, &error);
    pid_t child = recording->command ? command_start(recording->command, NULL) : 0;
    if (child < 0) {
        sampler_destroy(sampler);
        return command_report_failure(recording->command[0], child);
    }
    settings->capture.processes.command = child;
    loop_prepare(settings);
    if (child)
        interrupt_leave_terminal_to_child();
    sampler = sampler_attach(sampler, &error);
    error_report(&error);
    int status = sampler && take_runs(recording, sampler) ? EXIT_SUCCESS : EXIT_FAILURE;
    return child ? command_await(child, status) : status;
}
