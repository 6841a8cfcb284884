/* pmp shell: reads commands from a terminal or a pipe, and runs them. */
#pragma once

#include "cli/options.h"

/* Returns the exit status, unless it fails before the first command. */
int shell_command(struct options *options, struct error *error);
