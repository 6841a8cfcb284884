/* pmp record: samples running processes, once or again and again, and writes the report. */
#include "cli/commands.h"

#include "cli/render.h"
#include "cli/save.h"
#include "cli/take.h"
#include "target/command.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* How soon to look again for a server that has gone. */
#define RETRY SECOND

struct outcome {
    bool sampled, failed, targets_remain;
};

static struct outcome record_once(const struct options *options,
                                  const struct sample_settings *settings)
{
    struct taking taking = take_run(options, settings);
    struct outcome outcome = {taking.profile != NULL, !taking.excused, taking.targets_remain};
    if (taking.profile) {
        bool saved = save_run(options, taking.profile);
        outcome.failed = !render(options, taking.profile, NULL) || !saved;
    }
    taking_conclude(&taking);
    /* A continuous profiler must not seem to have finished, so that it is started again. */
    if (taking.stuck)
        _exit(outcome.failed || options->every ? EXIT_FAILURE : EXIT_SUCCESS);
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
static bool record_continuously(struct options *options)
{
    struct sample_settings *settings = &options->sample;
    int64_t start = clock_now(), end = settings->duration ? start + settings->duration : INT64_MAX;
    AUTO_FREE pin_list pins = {0};
    take_pin(&pins, &settings->pids);
    /* Then a run that starts a little late is not cut short. */
    bool rounds_fit = settings->rounds && (double)settings->rounds * (double)settings->interval <=
                                              (double)options->every;
    bool sampled = false, failed = false;
    settings->recurs = true;
    for (int64_t due = start; due < end && wait_until(due, settings->command);) {
        int64_t now = clock_now(), next = now + options->every - (now - start) % options->every;
        if (sampled)
            take_drop_ended(&pins, &settings->pids);
        if (now >= end || (!names_target(settings) && !settings->command))
            break;
        message_skip_repeats();
        settings->duration =
            rounds_fit && end == INT64_MAX ? 0 : (rounds_fit ? end : MIN(next, end)) - now;
        struct outcome outcome = record_once(options, settings);
        if (!sampled && !outcome.sampled && !outcome.targets_remain)
            return !outcome.failed;
        if (!outcome.targets_remain && !settings->binaries.count)
            end = now;
        sampled |= outcome.sampled;
        failed |= outcome.sampled && outcome.failed;
        due = outcome.targets_remain ? next : MIN(next, clock_now() + RETRY);
    }
    return (sampled || settings->command) && !failed;
}

/* pmp never signals its command. A signal may have gone to both, so it gets a moment to end. */
static int await_command(pid_t child, int status)
{
    for (int64_t grace = SECOND; !command_has_ended(child); clock_sleep(10 * MILLISECOND)) {
        grace -= interrupt_requested() ? 10 * MILLISECOND : 0;
        if (grace <= 0) {
            message_warn("the command is left running, as process %d", child);
            return status;
        }
    }
    int own = command_wait(child);
    return own ? own : status;
}

int record_run(struct options *options)
{
    struct sample_settings *settings = &options->sample;
    if (!render_check(options))
        return EXIT_FAILURE;
    if (options->command && (settings->command = command_start(options->command)) < 0) {
        message_error("cannot run %s: %s", options->command[0], strerror(-settings->command));
        return settings->command == -ENOENT ? 127 : 126;
    }
    take_prepare(settings);
    if (options->command)
        interrupt_leave_terminal_to_child();
    bool good =
        options->every ? record_continuously(options) : !record_once(options, settings).failed;
    int status = good ? EXIT_SUCCESS : EXIT_FAILURE;
    return options->command ? await_command(settings->command, status) : status;
}
