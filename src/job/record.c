#include "job/record.h"

#include "job/save.h"
#include "target/command.h"
#include "target/process_identity.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <stdlib.h>
#include <unistd.h>

/* How soon to look again for a server that has gone. */
#define RETRY SECOND

struct outcome {
    bool sampled, failed, targets_remain;
};

static void write_run(const struct outputs *outputs, const struct live_run *run,
                      struct error *error)
{
    const struct profile *profile = run->profile;
    if (outputs_have_store(outputs) && !outputs->save.executable &&
        3 * run->status.samples_of_others > profile->samples)
        message_warn(
            "the run is stored under %s, its first process, though much of it is of other programs; --exe and --label choose otherwise",
            profile_string(profile, profile->runs.items[0].executable));
    save_run(outputs, profile, error);
    outputs_write(outputs, profile, NULL, error);
}

static struct outcome record_once(const struct recording *recording)
{
    struct error error = {0};
    struct live_run run;
    live_run_take(&run, recording->settings, recording->display, &error);
    if (run.profile)
        write_run(recording->outputs, &run, &error);
    struct outcome outcome = {run.profile != NULL, error_report(&error) != 0,
                              run.status.has_targets};
    live_run_conclude(&run);
    /* A continuous profiler must not seem to have finished, so that it is started again. */
    if (run.status.is_stuck)
        _exit(outcome.failed || recording->every ? EXIT_FAILURE : EXIT_SUCCESS);
    return outcome;
}

/* Returns false if pmp is to end first. */
static bool wait_until(int64_t due, pid_t command)
{
    for (int64_t left; !interrupt_requested() && !(command && command_has_ended(command));) {
        if ((left = due - clock_now()) <= 0)
            return true;
        interrupt_sleep(command ? MIN(left, 100 * MILLISECOND) : left);
    }
    return false;
}

/* Each run has a sampler of its own, so nothing piles up in memory. */
static bool record_continuously(const struct recording *recording)
{
    struct sample_settings *settings = recording->settings;
    struct process_choice *processes = &settings->capture.processes;
    int64_t start = clock_now(), end = settings->duration ? start + settings->duration : INT64_MAX;
    AUTO_FREE identity_list identities = {0};
    identities_take(&identities, &processes->pids);
    /* Then a run that starts a little late is not cut short. */
    bool rounds_fit = settings->rounds && (double)settings->rounds * (double)settings->interval <=
                                              (double)recording->every;
    bool sampled = false, failed = false;
    settings->recurs = true;
    for (int64_t due = start; due < end && wait_until(due, processes->command);) {
        int64_t now = clock_now(), next = now + recording->every - (now - start) % recording->every;
        if (sampled)
            identities_drop_ended(&identities, &processes->pids);
        if (now >= end || (!names_target(processes) && !processes->command))
            break;
        message_skip_repeats();
        settings->duration =
            rounds_fit && end == INT64_MAX ? 0 : (rounds_fit ? end : MIN(next, end)) - now;
        struct outcome outcome = record_once(recording);
        if (!sampled && !outcome.sampled && !outcome.targets_remain)
            return !outcome.failed;
        if (!outcome.targets_remain && !processes->binaries.count)
            end = now;
        sampled |= outcome.sampled;
        failed |= outcome.sampled && outcome.failed;
        due = outcome.targets_remain ? next : MIN(next, clock_now() + RETRY);
    }
    return (sampled || processes->command) && !failed;
}

int record(const struct recording *recording)
{
    if (recording->command)
        sampler_load_ahead(recording->settings);
    pid_t child = recording->command ? command_start(recording->command, NULL) : 0;
    if (child < 0)
        return command_report_failure(recording->command[0], child);
    recording->settings->capture.processes.command = child;
    live_run_prepare(recording->settings);
    if (child)
        interrupt_leave_terminal_to_child();
    bool good = recording->every ? record_continuously(recording) : !record_once(recording).failed;
    int status = good ? EXIT_SUCCESS : EXIT_FAILURE;
    return child ? command_await(child, status) : status;
}
