/* What to sample, and how. Whatever is pointed to must outlive the sampler. */
#pragma once

#include "symbol/sites.h"
#include "target/finder.h"

#include <regex.h>

enum stop_policy { STOP_RUNNING, STOP_EACH, STOP_NONE };
extern const char *const stop_policy_names[STOP_NONE + 1];

struct sample_settings {
    pid_list pids;
    name_list binaries;
    pid_t command; /* a child of pmp's: the run ends with it */
    bool children;
    pid_list tids;
    const regex_t *thread_pattern;

    uint64_t rounds; /* 0 for no limit */
    int64_t interval;
    int64_t duration; /* 0 for no limit */
    bool recurs;      /* it is one of many runs, and its duration is not the user's */
    bool no_jitter;
    enum stop_policy stop;

    /* Each of these costs memory or time, so it is set only if somebody will look. */
    bool keep_ids, follow_names, timeline;
    bool waits, usage, kernel, identify_program;
    bool only_stacks; /* nobody will look at a thread's name or state */
    enum line_demand lines;
    struct debug_options debug;
};

/* By id or by name, as opposed to a command. */
static inline bool names_target(const struct sample_settings *settings)
{
    return settings->pids.count || settings->binaries.count;
}
