/* A part of a profile's time, as a profile of its own that can be diagnosed. */
#pragma once

#include "profile/tick_index.h"

/* The ticks from `first` to before `end`, counted in the order of time. */
struct span {
    size_t first, end;
    const bool *is_wanted;           /* for each tick; or NULL for all */
    unsigned facts;                  /* runs that lack any of these are left out */
    const struct incident *incident; /* if it names a host and a program, so are those of others */
};

typedef VEC(uint32_t) tally_list;

/* Returns a new profile. Unless `origins` is NULL, it gets for each of that one's tallies the tally
 * that it is a copy of. */
struct profile *span_extract(const struct tick_index *index, const struct span *span,
                             tally_list *origins);

/* The share of the profile's time that an incident covers. */
double span_share_of(const struct profile *profile, const struct incident *incident);
/* The ticks that it covers. */
struct span span_of_incident(const struct tick_index *index, const struct incident *incident);
