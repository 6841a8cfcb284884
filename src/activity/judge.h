/*
 * Gives each sample its activity, by the rules of the known programs. That needs only what a
 * profile has, so it works alike on live runs, stores, cores and dumps, and gets better when frames
 * get names.
 */
#pragma once

#include "profile/activity_rules.h"
#include "profile/profile.h"

/* Returns a verdict for each tally. The caller frees the array. */
struct verdict *activity_judge(const struct profile *profile);
/* The same for a process whose tallies come a few at a time. `programs` is all zeros at first, and
 * remembers which programs the earlier tallies have shown it to be. */
struct verdict *activity_judge_more(const struct profile *profile, uint32_t *programs);

/* Appends the innermost function that says where a sleeping thread is, if there is one. */
void activity_spell_place(const struct profile *profile, const struct tally *tally,
                          struct text *text);
/* Whether a function's short name is no more than a way to sleep, or to start a thread. */
bool activity_name_tells_nothing(const char *name);

/* Whether threads that wait for the first cause are, as a rule, held up by any that wait for the
 * second. */
bool activity_cause_follows(const char *follower, const char *leader);

/* A bit for each known program that any of its processes is. The next three take that. */
uint32_t activity_programs(const struct profile *profile);
bool activity_is_event_loop(uint32_t programs);
/* These two return NULL if there is none. The second needs a profile with short names. */
const struct ending *activity_ending(uint32_t programs, bool is_by_process);
const char *activity_remark(const struct profile *profile, uint32_t programs, uint32_t node);
