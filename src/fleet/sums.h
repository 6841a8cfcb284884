/*
 * Has the engine add up many runs. Time is cut into a few spans, and each comes as one run that
 * stands for all of its own. So a difference still sees how the counts vary, and the page has a
 * timeline.
 */
#pragma once

#include "fleet/dictionary.h"
#include "fleet/filter.h"

/* Adds them to the dictionary's profile. With a timeline, it gets the hosts' loads too. */
void sums_load(struct dictionary *dictionary, const char *filter,
               const struct extent_of_runs *extent);
/* Appends a run for each version of each executable, in the order in which they appeared. */
void sums_list_versions(struct fleet *fleet, const char *filter, struct profile *profile);
