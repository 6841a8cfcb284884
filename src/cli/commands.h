/* Every command: its name, its help, and the function that runs it and returns the exit status. */
#pragma once

#include "cli/options.h"

struct command_spec {
    const char *name;
    int (*run)(struct options *options);
    size_t fewest_words, most_words; /* beside the options */
    const char *usage, *purpose, *examples;
};

extern const struct command_spec command_specs[COMMAND_COUNT];

int record_run(struct options *options);
int report_run(struct options *options);
int diff_run(struct options *options);
int regressions_run(struct options *options);
int runs_run(struct options *options);
int search_run(struct options *options);
int shell_run(struct options *options);
int top_run(struct options *options);
