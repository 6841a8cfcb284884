/* The part of a run that some of its rounds make up. */
#pragma once

#include "profile/profile.h"

/*
 * Leaves only the samples of those ticks in a profile of one run with a timeline, and the wakings,
 * ages and incidents that belong to them. What is known only of the whole is dropped, as is the
 * run.
 */
void profile_keep_ticks(struct profile *profile, uint32_t first, uint32_t count);

/* What a session's greatest age was within those times: less by the clock, if it came later. */
struct age age_within(struct age age, int64_t from, int64_t to);
