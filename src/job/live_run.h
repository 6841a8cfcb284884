/* Takes one run of live processes, with a progress bar and a summary. */
#pragma once

#include "sample/sampler.h"

struct live_run_display {
    bool progress, summary;
};

struct live_run {
    struct profile *profile;      /* stamped for a store; NULL if there were no samples */
    struct sampler_status status; /* if it is stuck, pmp must _exit() soon */
    struct text summary;
};

/* Call before a sampler is run. */
void live_run_prepare(const struct sample_settings *settings);
/* Fails if there are no samples, unless a command was over too soon. Needs a conclusion anyway. */
bool live_run_take(struct live_run *run, const struct sample_settings *settings,
                   struct live_run_display display, struct error *error);
/* Says the summary, if one is wanted, and releases the rest. */
void live_run_conclude(struct live_run *run);
