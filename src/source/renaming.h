/* Names the frames of stored runs anew, from debug files that were not there when they were taken.
 */
#pragma once

#include "store/store.h"
#include "symbol/naming.h"

struct renamer {
    struct catalog catalog;
    enum line_demand lines;
    struct intern warned; /* the modules that the user has been told of */
};

/* The options are borrowed. */
void renamer_init(struct renamer *renamer, const struct debug_options *options,
                  enum line_demand lines);
void renamer_deinit(struct renamer *renamer);

/*
 * Replaces a profile that has its offsets with a better named one, and warns of the modules that
 * are still nameless. It does nothing unless the options name some place for debug files.
 */
void renamer_apply(struct renamer *renamer, struct profile **profile);

/* For stored runs that were read with no such options: notes what those could do for them. */
void renaming_hint(const struct profile *profile);

/* How well a copy of a run is named: the higher, the better. */
double renaming_grade(const struct profile *profile);
/* The same for a run that was listed into `listing`. */
double renaming_grade_stored(struct store *store, const struct profile *listing,
                             const struct run *listed);
