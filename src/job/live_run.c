#include "job/live_run.h"

#include "job/progress.h"
#include "job/renaming.h"
#include "job/save.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <stdlib.h>

void live_run_prepare(const struct sample_settings *settings)
{
    debug_options_prepare(&settings->debug);
    interrupt_catch();
}

static bool explain_emptiness(const struct capture_settings *settings, uint64_t rounds,
                              struct error *error)
{
    if (rounds && (settings->tids.count || settings->thread_pattern))
        return fail(error, "no samples: no thread matched -t or --thread");
    fail(error, "no samples: the target ended before it could be read");
    /* A command may be over in less time than it takes to read it. */
    if (settings->processes.command)
        error_report_as_warning(error);
    return !error_is_set(error);
}

bool live_run_take(struct live_run *run, const struct sample_settings *settings,
                   struct live_run_display display, struct error *error)
{
    *run = (struct live_run){0};
    struct sampler *sampler = sampler_create(settings, error);
    if (!sampler)
        return false;
    bool good =
        sampler_run(sampler, display.progress && progress_is_possible() ? progress_show : NULL,
                    (void *)settings, error);
    message_status("");
    run->status = sampler_status(sampler);
    run->profile = sampler_make_run(sampler);
    if (run->profile) {
        save_stamp(run->profile);
        if (display.summary)
            sampler_summarize(sampler, run->profile, &run->summary);
        if (settings->capture.kernel && !run->profile->runs.items[0].has_kernel)
            message_warn(
                "-k found no kernel frames: without BPF only sleepers have them, and this kernel "
                "or user may be shown none");
    } else if (good) {
        good = explain_emptiness(&settings->capture, run->status.rounds, error);
    }
    if (!run->status.is_stuck)
        sampler_destroy(sampler);
    return good;
}

void live_run_conclude(struct live_run *run)
{
    char *rest = run->summary.data;
    for (const char *line; (line = strsep(&rest, "\n")) && *line;)
        message_note("%s", line);
    free(run->summary.data);
    profile_destroy(run->profile);
}
