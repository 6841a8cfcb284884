/* Reads a command line into options. That prints nothing and touches nothing. */
#pragma once

#include "cli/options.h"

/* A mistake is one line. The options need options_deinit() either way. */
bool command_line_parse(struct options *options, int argc, char **argv, struct error *error);
