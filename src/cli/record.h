/* pmp record: samples running processes, and writes the report. */
#pragma once

#include "cli/options.h"

/* Returns the exit status. */
int record_run(struct options *options);
