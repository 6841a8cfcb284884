/* Counts by function and by call. A stack counts once for each, however often it recurs there. */
#pragma once

#include "profile/profile.h"

struct function_count {
    uint32_t frame;
    uint64_t self, total;
};

struct call_count {
    uint32_t caller, callee; /* frames */
    uint64_t total;
};

struct graph {
    VEC(struct function_count) functions; /* by self, then by total, the largest first */
    VEC(struct call_count) calls;         /* the largest first */
};

/* Whatever has fewer than `least` samples is left out. */
void graph_init(struct graph *graph, const struct profile *profile, uint64_t least);
/* The calls can be far more than the functions, so they are counted only on request. */
void graph_add_calls(struct graph *graph, const struct profile *profile, uint64_t least);
void graph_deinit(struct graph *graph);
