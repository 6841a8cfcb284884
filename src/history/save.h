/* Puts a run into the stores among the outputs, or failing that, somewhere else. */
#pragma once

#include "output/outputs.h"
#include "store/store.h"

/* Gives a profile of one run its identity and its date, unless it has them. */
void save_stamp(struct profile *profile);

enum save_result { SAVE_ADDED, SAVE_KNOWN, SAVE_FILTERED_OUT };
/* Adds a stamped run to an open store, which is left failed if that goes wrong. */
enum save_result save_into(struct store *store, const struct outputs *outputs,
                           const struct profile *profile);

/* The same by a path or a URL. It leaves the run's id there in *id. */
bool save_at(const char *path, const struct outputs *outputs, const struct profile *profile,
             int64_t *id, struct error *error);

/* For a run that was just taken. If a store fails, the run is rescued. */
bool save_run(const struct outputs *outputs, const struct profile *profile, struct error *error);
/* Saves a run in a temporary folder. Adds to the error where, and how it gets into `meant`. */
void save_rescue(const struct outputs *outputs, const struct profile *profile, const char *meant,
                 struct error *error);
