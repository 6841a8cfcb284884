/* The text of --help. */
#pragma once

#include "cli/options.h"

void help_print(enum command command, FILE *stream);
/* One screen, with a line for each command. */
void help_print_overview(FILE *stream);
