/*
 * An idle thread's own condition variable or socket says nothing, and is another in every run. Such
 * waits are counted by their kind alone, which keeps both the report and the store small.
 */
#pragma once

#include "profile/profile.h"

/* Returns a new profile. */
struct profile *coarsen_waits(const struct profile *profile);
