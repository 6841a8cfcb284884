/* What follows from the options once all have been read: defaults, formats, and what to gather. */
#pragma once

#include "cli/options.h"

/* Returns NULL, or what is wrong; the caller frees that. */
char *complete_options(struct options *options);
