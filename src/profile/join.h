/* For a profile that has absorbed runs of one sampler, which followed one another with no gap. */
#pragma once

#include "profile/profile.h"

/* Each run knows only of the stays within it. This makes one of those that went all through. */
void profile_join_stays(struct profile *profile);
/* Does that, and makes one run of them all. */
void profile_join_runs(struct profile *profile);
