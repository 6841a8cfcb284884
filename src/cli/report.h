/* pmp report: renders the stacks that other tools, or earlier runs, have written. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int report_run(struct options *options);
