/* The line that pmp watch and pmp stalls print for a stall. */
#pragma once

#include "write/printout.h"

/* The stored runs that a stall lies in. */
struct stall_runs {
    const struct run *first, *last; /* by time */
    int64_t lowest_id, highest_id;
    bool has_other_runs; /* unrelated runs may have ids in between */
};

/* When it began, for how long it lasted, and what stood out. */
void stall_describe(struct text *text, const struct incident *stall, const char *reason);
/* That and its source. Its strings are in the printout's profile. */
void stall_write_line(const struct printout *out, const struct incident *stall, const char *reason);
/* A SOURCE for just that period. The runs' strings are in `profile`. The caller frees it. */
char *stall_source(const struct profile *profile, const struct incident *stall, const char *store,
                   struct stall_runs runs);
/* Writes each of the profile's incidents with its source, and then its output, indented. */
void write_stalls(const struct printout *out);
