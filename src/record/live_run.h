/* The parts of a loop's sink that `pmp record` and the shell share: progress bar and summary. */
#pragma once

#include "record/loop.h"

/* The old name, until timing/ has switched. */
#define live_run_prepare loop_prepare

struct live_run_display {
    bool progress, summary;
};

/* Set the first two, and leave the rest zero. */
struct live_run {
    const struct sample_settings *settings;
    struct live_run_display display;
    struct profile *profile; /* stamped for a store; NULL if there were no samples */
    bool has_hinted;         /* an earlier run of this target has had the hints of the summary */
    struct text summary;
};

/*
 * These two take a struct live_run as their `arg`. The second fills in the profile and the summary.
 * It fails if there are no samples, unless a command was over too soon.
 */
void live_run_show_progress(void *arg, const struct progress *progress);
enum loop_next live_run_collect(void *arg, struct sampler *sampler, struct error *error);
/* Prints the summary, and releases it and the profile. */
void live_run_conclude(struct live_run *run);
