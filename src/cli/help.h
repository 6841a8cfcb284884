/* The text of --help. */
#pragma once

#include "cli/options.h"

void help_print(enum command command, FILE *stream);
