/* Joins the runs of a profile that one sampler took one after another, with no gap between them. */
#pragma once

#include "profile/profile.h"

/*
 * A thread that waited in one place through all the runs has been counted as a separate wait in
 * each. This corrects the `persistence` of its count to that of one long wait.
 */
void profile_join_stays(struct profile *profile);
/* Does the same, and then replaces the runs by their sum. */
void profile_join_runs(struct profile *profile);
