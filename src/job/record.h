/* Samples live processes or a command, once or again and again, and writes each run. */
#pragma once

#include "job/live_run.h"
#include "job/outputs.h"

struct recording {
    struct sample_settings *settings; /* its processes and its duration change as it goes on */
    const struct outputs *outputs;
    char **command; /* to start and sample, or NULL */
    int64_t every;  /* how often to take a run, or 0 for once */
    struct live_run_display display;
};

/* As it may go on for months, it reports each run's errors itself. Returns the exit status. */
int record(const struct recording *recording);
