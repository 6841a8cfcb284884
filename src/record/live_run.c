#include "record/live_run.h"

#include "history/save.h"
#include "terminal/terminal.h"
#include "util/clock.h"
#include "util/message.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

static const char full_bar[] = "########################";

void live_run_show_progress(void *arg, const struct progress *progress)
{
    const struct live_run *run = arg;
    if (!progress || !run->display.progress)
        return;
    struct terminal terminal = terminal_at(STDERR_FILENO);
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (!terminal.moves_cursor || (foreground > 0 && foreground != getpgrp()))
        return;

    const struct sample_settings *settings = run->settings;
    double by_rounds = settings->rounds ? (double)progress->rounds / (double)settings->rounds : 0;
    double by_time =
        settings->duration ? (double)progress->elapsed / (double)settings->duration : 0;
    AUTO_FREE struct text line = {0};
    if (settings->rounds || settings->duration) {
        int width = sizeof(full_bar) - 1, filled = (int)(MIN(MAX(by_rounds, by_time), 1) * width);
        text_printf(&line, "[%-*.*s] ", width, filled, full_bar);
    }
    text_printf(&line, "%" PRIu64, progress->rounds);
    if (settings->rounds)
        text_printf(&line, "/%" PRIu64, settings->rounds);
    text_printf(&line, " rounds, %" PRIu64 " samples, %.0f s (Ctrl-C to finish)", progress->samples,
                (double)progress->elapsed / SECOND);
    text_cut(&line, terminal.width - 1);
    message_status(line.data);
}

static void explain_emptiness(const struct capture_settings *settings, uint64_t rounds,
                              struct error *error)
{
    if (rounds && (settings->tids.count || settings->thread_pattern)) {
        fail(error, "no samples: no thread matched -t or --thread");
        return;
    }
    fail(error, "no samples: the target ended before it could be read");
    /* A command may be over in less time than it takes to read it. */
    if (settings->processes.command)
        error_report_as_warning(error);
}

enum loop_next live_run_collect(void *arg, struct sampler *sampler, struct error *error)
{
    struct live_run *run = arg;
    message_status("");
    run->profile = sampler_make_run(sampler);
    if (run->profile) {
        save_stamp(run->profile);
        if (run->display.summary)
            sampler_summarize(sampler, run->profile, !run->has_hinted, &run->summary);
        run->has_hinted = true;
        if (run->settings->capture.kernel && !run->profile->runs.items[0].has_kernel)
            message_warn(
                "-k found no kernel frames: without BPF only sleepers have them, and this kernel "
                "or user may be shown none");
    } else if (!error_is_set(error)) {
        explain_emptiness(&run->settings->capture, sampler_status(sampler).rounds, error);
    }
    return LOOP_GO_ON;
}

void live_run_conclude(struct live_run *run)
{
    message_note_lines(&run->summary);
    profile_release(&run->profile);
}
