/* The command line, as plain data. */
#pragma once

#include "job/live_run.h"
#include "job/sources.h"
#include "timing/timing.h"
#include "watch/watch.h"

enum { PATTERN_THREAD, PATTERN_FOCUS, PATTERN_IGNORE, PATTERN_ROOT, PATTERN_COUNT };

enum command {
    COMMAND_RECORD,
    COMMAND_WHY,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_REGRESSIONS,
    COMMAND_STALLS,
    COMMAND_RUNS,
    COMMAND_SEARCH,
    COMMAND_INIT,
    COMMAND_SHELL,
    COMMAND_TOP,
    COMMAND_WATCH,
    COMMAND_TIME,
};
enum { COMMAND_COUNT = COMMAND_TIME + 1 };

struct given_option {
    const struct option_spec *spec;
    const char *value; /* NULL for a flag */
};

/* It points into argv. */
struct options {
    enum command verb;
    enum { ACTION_RUN, ACTION_HELP, ACTION_OVERVIEW, ACTION_VERSION } action;
    name_list words; /* those that are no options: sources, as a rule */
    char **command;  /* what follows --, or NULL */
    struct sample_settings sample;
    struct outputs outputs;
    struct watch_settings watch;
    struct timing_settings timing;
    const char *sysroot, *event, *saved_samples, *cluster; /* or NULL */
    bool weighs_by_period;
    int64_t every;
    double fail_over; /* in percent; negative if it was not given */
    bool verbose, quiet;

    /* How it was spelled, for the defaults and for the shell's settings. */
    VEC(struct given_option) given;
    const struct format *format; /* of -f, or NULL */
    bool has_rounds, has_interval, has_capture, has_stop, has_queries, only_active;
    regex_t *patterns[PATTERN_COUNT]; /* which the view and the sampler borrow */
};

void options_deinit(struct options *options);

/* Adds --children for a server with a process for each connection: its first is idle in any stall.
 */
void options_include_workers(struct options *options);

/* The parts of it that the jobs take. They borrow from the options. */
struct input_settings options_inputs(const struct options *options);
struct live_run_display options_display(const struct options *options);
