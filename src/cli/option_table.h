/* Every option: its spelling, its line of help, the commands that take it, and where it is kept. */
#pragma once

#include "cli/options.h"

/* The words that an option accepts, which are names[first] up to but not including names[end]. */
struct option_choices {
    const char *const *names;
    size_t first, end;
    void (*store)(void *field, size_t choice);
    bool is_list; /* several words may be given, with commas between them */
    const char
        *if_bare; /* the word that is meant if the value is left out; NULL if it must not be */
};

struct option_spec {     // NOLINT(clang-analyzer-optin.performance.Padding): in the order of a row
    const char *heading; /* starts a group in the help */
    char letter;
    const char *name, *alias;
    const char *argument; /* what the help calls its value; NULL for a flag */
    const char *help;
    unsigned commands; /* those that take it, as a set of IN() */

    size_t field; /* the offset in struct options of the member that it sets */
    /* An option with a value has one of these two. A flag has neither, and sets a bool. */
    bool (*read)(void *field, const char *value, struct error *error);
    const struct option_choices *choices;
};

/* Ends with an entry that has no name. */
extern const struct option_spec option_specs[];

/* Returns NULL if there is no option of that long name. */
const struct option_spec *option_named(const char *name);
bool option_may_be_bare(const struct option_spec *spec);
bool option_applies(const struct option_spec *spec, enum command command);
/* Stores the option's value. A wrong one is refused with what to write instead. */
bool option_read(const struct option_spec *spec, struct options *options, const char *value,
                 struct error *error);
/* Whether the command line gave the option of that long name. */
bool options_has(const struct options *options, const char *name);
