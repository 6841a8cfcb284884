/* Reads a command line into options. It prints at most a warning, and changes no file or process.
 */
#pragma once

#include "cli/options.h"

/* A failure leaves exactly one line in `error`. Call options_deinit() even then. */
bool command_line_parse(struct options *options, int argc, char **argv, struct error *error);
/* The same for a command and its options that are already split up, as the shell holds them. */
bool command_line_apply(struct options *options, enum command verb, const given_list *given,
                        struct error *error);
