/* The command line, as plain data. */
#pragma once

#include "record/live_run.h"
#include "source/sources.h"
#include "timing/timing.h"
#include "watch/watch.h"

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

/* A set of commands is written as IN(TOP) | IN(WATCH). */
#define IN(command) (1U << COMMAND_##command)
/* The commands that print a table about a store, and have no other format. */
#define COMMANDS_THAT_LIST (IN(REGRESSIONS) | IN(STALLS) | IN(RUNS) | IN(SEARCH))

static inline bool command_is_in(enum command command, unsigned set)
{
    return set >> command & 1;
}

struct given_option {
    const struct option_spec *spec;
    const char *value; /* NULL for a flag */
};
typedef VEC(struct given_option) given_list;

/* It borrows its strings. It owns its lists, and the regexes of its view. */
struct options {
    enum command verb;
    enum { ACTION_RUN, ACTION_HELP, ACTION_OVERVIEW, ACTION_VERSION } action;
    name_list words; /* the arguments that are not options, which are usually sources */
    char **command;  /* what follows --, or NULL */
    struct sample_settings sample;
    struct outputs outputs;
    struct watch_settings watch;
    struct timing_settings timing;
    const char *sysroot, *event, *saved_samples, *cluster; /* or NULL */
    bool weighs_by_period;
    int64_t every;
    bool fails_on_stall;
    bool verbose, quiet;

    /* The options as they were given. The defaults and the shell's settings follow from these. */
    given_list given;
    const struct format *format; /* of -f, or NULL */
    bool only_active, wants_help, wants_version;
};

void options_deinit(struct options *options);

/*
 * Turns on --children if the target is a server that forks a process for each connection, which
 * shows in a child with its parent's name. The main process alone is idle during any stall.
 */
void options_include_workers(struct options *options);

/* The settings that the lower folders take. They borrow from the options. */
struct input_settings options_inputs(const struct options *options);
struct live_run_display options_display(const struct options *options);

/* Whether an output has the format `why`. */
bool options_explain_stall(const struct options *options);
