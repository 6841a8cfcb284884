/* The last step of every command: a profile, through the view, into each output. */
#pragma once

#include "cli/options.h"

/* Both say what went wrong before they return false. */
bool render_check(const struct options *options);
bool render(const struct options *options, const struct profile *profile);
