/* Reads the stalls of a history one by one, as a mean over all its time would hide them. */
#pragma once

#include "source/sources.h"

/* Profiles for a printout's `stalls`. */
typedef VEC(struct profile *) profile_list;
void profiles_deinit(profile_list *profiles);

/*
 * Adds a view for each of the listing's incidents, by its source. Unless `takes_all` is set, the
 * short ones among very many get NULL, and so do all if none is much shorter than the listing's own
 * runs.
 */
bool explain_stalls(const struct profile *listing, const struct input_settings *settings,
                    const struct view *view, bool takes_all, profile_list *stalls,
                    struct error *error);
