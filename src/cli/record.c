#include "cli/record.h"

#include "cli/render.h"
#include "cli/summary.h"
#include "symbol/debuginfod.h"
#include "target/command.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static bool report(const struct options *options, struct ledger *ledger)
{
    const struct sample_settings *settings = &options->sample;
    if (!ledger->cost.samples) {
        bool filtered = ledger->cost.rounds && (settings->tids.count || settings->thread_pattern);
        /* A command may be over in less time than it takes to look. That is not its failure. */
        bool excused = settings->command && !filtered;
        (excused ? message_warn : message_error)(
            "no samples: %s", filtered ? "no thread matched -t or --thread"
                                       : "the target ended before it could be read");
        return excused;
    }
    struct profile *named = sites_name(&ledger->sites, ledger->profile, options->view.source);
    bool written = render(options, named);
    profile_destroy(named);
    if (options->verbose || isatty(STDERR_FILENO))
        summary_show(ledger);
    return written;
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

static bool check_beforehand(const struct options *options)
{
    if (!render_check(options))
        return false;
    const char *problem = options->sample.debug.debuginfod ? debuginfod_enable() : NULL;
    if (problem)
        message_warn("--debuginfod has no effect: %s", problem);
    return true;
}

int record_run(struct options *options)
{
    struct sample_settings *settings = &options->sample;
    if (!check_beforehand(options))
        return EXIT_FAILURE;
    if (options->command && (settings->command = command_start(options->command)) < 0) {
        message_error("cannot run %s: %s", options->command[0], strerror(-settings->command));
        return settings->command == -ENOENT ? 127 : 126;
    }
    /* Only now, as the command would have inherited all this. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    interrupt_catch();
    if (options->command)
        interrupt_leave_terminal_to_child();

    struct sampler *sampler = sampler_create(settings);
    bool sound = true, reported = false;
    if (sampler) {
        bool show = !options->quiet && !options->command && progress_is_wanted();
        sound = sampler_run(sampler, show ? progress_show : NULL, settings);
        message_status("");
        reported = report(options, sampler_ledger(sampler));
    }
    int status = reported ? EXIT_SUCCESS : EXIT_FAILURE;
    if (!sound)
        _exit(status);
    sampler_destroy(sampler);
    return options->command ? await_command(settings->command, status) : status;
}
