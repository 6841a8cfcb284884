/* Every option: its spelling, its line of help, and what it does. */
#pragma once

#include "cli/options.h"

#define IN(command) (1U << COMMAND_##command)

struct option_spec {     // NOLINT(clang-analyzer-optin.performance.Padding): in the order of a row
    const char *heading; /* starts a group in the help */
    char letter;
    const char *name, *alias;
    const char *argument; /* NULL for a flag; in brackets if it may be left out */
    const char *help;
    bool (*apply)(struct options *options, const char *value, struct error *error);
    unsigned commands; /* a bit for each that takes it */
};

/* Ends with an entry that has no name. */
extern const struct option_spec option_specs[];

/* What such an option gets if it is left bare. */
#define OPTION_BARE_VALUE ""
bool option_may_be_bare(const struct option_spec *spec);
bool option_applies(const struct option_spec *spec, enum command command);
