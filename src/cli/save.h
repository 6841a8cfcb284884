/* Puts runs into the stores among the outputs. Each function says what went wrong before it fails.
 */
#pragma once

#include "cli/source.h"

/* Tells whether a store is likely to take a run, and changes nothing. */
bool save_check(const char *path);
/* Gives a profile of one run its identity and its date, unless it has them. */
void save_stamp(struct profile *profile);

/* Saves a run in a temporary folder, and says where, and how it gets into the store `meant`. */
void save_rescue(const struct options *options, const struct profile *profile, const char *meant);
/* For a run that was just taken. If a store fails, the run is rescued. */
bool save_run(const struct options *options, const struct profile *profile);
/* Those that are no stores must be held, and stamped. A run that is there already is left alone. */
bool save_sources(const struct options *options, const source_list *sources, const char *path);
