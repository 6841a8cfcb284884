/*
 * A timeline cut into as many columns as a picture can use. Runs are in the order of their starts,
 * and those that do not know their time come last. No column mixes runs that lack different facts.
 */
#pragma once

#include "profile/profile.h"

struct column {
    int64_t from, to; /* microseconds since 1970, or 0 */
    uint64_t rounds;
    uint32_t run;                  /* the first that it shows */
    uint64_t cpu_use[CPU_BUCKETS]; /* threads, added up over `intervals` between rounds */
    double intervals;
};

/* A tally has the same number of samples in each of some neighbouring columns. */
struct column_spell {
    uint32_t tally, first, length;
    uint64_t samples;
};

struct columns {
    VEC(struct column) columns;
    VEC(struct column_spell) spells;
};

void columns_init(struct columns *columns, const struct profile *profile);
void columns_deinit(struct columns *columns);
