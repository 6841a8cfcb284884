/* Samples live processes or a command, once or again and again, and writes each run. */
#pragma once

#include "output/outputs.h"
#include "record/live_run.h"

struct recording {
    struct sample_settings *settings; /* the loop changes its processes and its duration */
    const struct outputs *outputs;
    char **command; /* to start and sample, or NULL */
    int64_t every;  /* how often to take a run, or 0 for once */
    struct live_run_display display;
};

/* It may go on for months, so it reports each run's errors at once. Returns the exit status. */
int record(const struct recording *recording);
