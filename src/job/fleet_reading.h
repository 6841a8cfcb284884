/* What the commands that read a store do when it is a fleet's. */
#pragma once

#include "analysis/loads.h"
#include "fleet/dictionary.h"
#include "fleet/filter.h"
#include "job/source.h"

/* The selected runs of an open fleet. */
struct fleet_reading {
    struct fleet fleet;
    char *filter;
    struct extent_of_runs extent;
};

/* It fails if no run is selected, and needs fleet_reading_close() either way. */
bool fleet_reading_open(struct fleet_reading *reading, const struct source *source,
                        struct error *error);
void fleet_reading_close(struct fleet_reading *reading);

/* Whether they are so many that the engine adds them up. A few come one by one, as from a local
 * store. */
bool fleet_reading_sums(const struct fleet_reading *reading);
/* Adds them to the dictionary's profile. Of a few, it leaves out those that it has already. */
bool fleet_reading_load(struct fleet_reading *reading, struct dictionary *dictionary);
/* The same for just one version of an executable. */
bool fleet_reading_load_version(struct fleet_reading *reading, const char *executable,
                                const char *version, struct dictionary *dictionary);

/* Gives each of a source's runs as a profile, until `take` returns false. */
bool fleet_each_run(const struct source *source, bool (*take)(void *arg, const struct profile *run),
                    void *arg, struct error *error);
/* Appends them to the profile's runs, with no samples. Returns the load of each, for the caller to
 * free. */
struct load *fleet_list_runs(const struct source *source, struct profile *profile,
                             struct error *error);
