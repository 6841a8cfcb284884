/*
 * A timeline cut into as many columns as a picture can use, in the order of time. They do not
 * overlap, and there can be gaps between them. A stall begins and ends at the edge of a column, and
 * has finer ones than the calm around it. Those that do not know their time come last.
 */
#pragma once

#include "diagnosis/span.h"

struct column {
    int64_t from, to;  /* microseconds since 1970, or 0 */
    size_t first, end; /* its ticks, as in a struct span */
    uint64_t rounds;
    uint32_t run; /* the first that it shows. All have the same of COLUMN_FACTS. */
    bool is_in_stall;
    uint64_t cpu_use[CPU_BUCKETS]; /* threads, added up over `intervals` between rounds */
    double intervals;
};
typedef VEC(struct column) column_list;

enum { COLUMN_FACTS = FACT_ROUNDS | FACT_WAITS };

column_list columns_make(const struct tick_index *index);
/* Whether no column, and no diagnosis, should mix those two ticks. */
bool columns_keep_apart(const struct profile *profile, const struct tick *a, const struct tick *b);
