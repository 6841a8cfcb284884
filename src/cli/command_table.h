/* Every command's name, form and help. */
#pragma once

#include "cli/options.h"

struct command_spec {
    const char *name, *brief;
    size_t fewest_words, most_words; /* how many arguments it takes, besides options */
    const char *usage, *purpose, *examples;
};

extern const struct command_spec command_specs[COMMAND_COUNT];
