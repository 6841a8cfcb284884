/* What follows from the options once all have been read: defaults, formats, and what to gather. */
#pragma once

#include "cli/options.h"

bool defaults_fill_in(struct options *options, struct error *error);
