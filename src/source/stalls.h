/* The stalls among some runs of a store. */
#pragma once

#include "source/source.h"

/*
 * Appends those that touch the source's runs to the incidents of a profile, oldest first. They go
 * by their times alone, as the profile need not have their runs. Returns how many runs it searched.
 */
size_t source_add_stalls(const struct source *source, struct store *store, struct profile *profile);
