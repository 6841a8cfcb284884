/*
 * Gives each sample its activity, by the table of programs. That needs only what a profile has, so
 * it works alike on live runs, stores, cores and dumps, and gets better when frames get names.
 */
#pragma once

#include "profile/profile.h"

/* Returns a verdict for each tally. The caller frees the array. */
struct verdict *activity_judge(const struct profile *profile);
/* The same for a process whose tallies come a few at a time. `programs` is all zeros at first, and
 * remembers which programs the earlier ones have given away. */
struct verdict *activity_judge_more(const struct profile *profile, uint32_t *programs);

/* Appends the innermost function that says where a sleeping thread is, if there is one. */
void activity_spell_place(const struct profile *profile, const struct tally *tally,
                          struct text *text);
/* Whether a function's short name is no more than a way to sleep, or to start a thread. */
bool activity_name_tells_nothing(const char *name);
