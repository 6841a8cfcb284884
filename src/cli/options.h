/* The command line, as plain data. Parsing it prints nothing and touches nothing. */
#pragma once

#include "profile/view.h"
#include "sample/settings.h"
#include "write/format.h"

enum { EXIT_USAGE = 2, EXIT_REGRESSION = 3 };

struct output {
    const char *path;
    const struct format *format;
};

enum { PATTERN_THREAD, PATTERN_FOCUS, PATTERN_IGNORE, PATTERN_ROOT, PATTERN_COUNT };

enum command {
    COMMAND_RECORD,
    COMMAND_REPORT,
    COMMAND_DIFF,
    COMMAND_REGRESSIONS,
    COMMAND_RUNS,
    COMMAND_SEARCH,
    COMMAND_SHELL,
    COMMAND_TOP,
};
enum { COMMAND_COUNT = COMMAND_TOP + 1 };

struct given_option {
    const struct option_spec *spec;
    const char *value; /* NULL for a flag */
};

/* It points into argv, and into itself. */
struct options {
    enum command verb;
    enum { ACTION_RUN, ACTION_HELP, ACTION_VERSION } action;
    struct sample_settings sample;
    struct view view;
    VEC(struct output) outputs;
    double least_share; /* in percent */
    name_list words;    /* those that are no options: sources, as a rule */
    char **command;
    bool verbose, quiet;

    bool stores, shows; /* some output is a store; some is not */
    const char *label, *executable;
    int64_t every, keep;
    bool store_timeline;
    double fail_over; /* in percent; negative if it was not given */

    VEC(struct given_option) given;
    const struct format *format;
    bool has_rounds, has_interval;
    regex_t *patterns[PATTERN_COUNT];
    char *error;
};

/* On a mistake, returns false with one line in `error`. Needs options_deinit() either way. */
bool options_parse(struct options *options, int argc, char **argv);
void options_deinit(struct options *options);
