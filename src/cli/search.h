#pragma once

#include "cli/options.h"

/* The profile needs a timeline. Returns false, having said so, if nothing is found. */
bool search_show(const struct options *options, const struct profile *profile, char *const *words,
                 size_t count, struct printout out);
