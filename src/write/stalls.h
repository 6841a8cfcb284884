/* The line that pmp watch and pmp stalls print for a stall. */
#pragma once

#include "profile/profile.h"

/* The stored runs that a stall lies in. */
struct stall_runs {
    const struct run *first, *last; /* by time */
    int64_t lowest_id, highest_id;
    bool has_strangers; /* other runs may have ids in between */
};

/* When it began, for how long it lasted, and what stood out. */
void stall_describe(struct text *text, const struct profile *profile, const struct incident *stall);
/* That, and a SOURCE for just that period, which is quoted if a shell needs it. */
void stall_add_line(struct text *text, const struct profile *profile, const struct incident *stall,
                    const char *store, struct stall_runs runs);
