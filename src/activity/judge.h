/*
 * Gives each sample its activity, by the table of programs. That needs only what a profile has, so
 * it works alike on live runs, stores, cores and dumps, and gets better when frames get names.
 */
#pragma once

#include "profile/profile.h"

/* Returns a verdict for each tally. The caller frees the array. */
struct verdict *activity_judge(const struct profile *profile);
