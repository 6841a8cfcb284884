/* The part of a profile that some of its runs make up. */
#pragma once

#include "profile/profile.h"

/*
 * Returns a new profile, with no timeline, of the runs that have all of those facts. It is counted
 * anew from the timeline, which `profile` must have. A run that knows no order of its rounds has
 * its samples spread evenly over them.
 */
struct profile *profile_of_runs_with(const struct profile *profile, unsigned facts);
