/* What pmp time is asked to do. */
#pragma once

#include "output/outputs.h"
#include "sample/settings.h"

struct timing_settings {
    int64_t slower; /* the stacks of calls that take this long are gathered; or 0 */
    double budget;  /* how much of one CPU the probes may cost the target, in percent */
};

struct timing_request {
    const name_list *functions; /* lists with commas */
    struct timing_settings settings;
    struct sample_settings *sample; /* the targets, the duration, and what to keep of a stack */
    const struct outputs *outputs;  /* for the stacks; or where none are gathered, for the table */
    bool says_start;
    char **command; /* or NULL */
};
