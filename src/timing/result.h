/* What is known of the calls of each function, and the table that shows it. */
#pragma once

#include "timing/shared.h"
#include "write/printout.h"

struct timed_function {
    const char *name;
    struct call_sums sums;
    uint64_t unfinished; /* of those begun, how many were under way at the end */
    uint64_t doubtful;   /* how many of those may have been left instead */
    int64_t oldest;      /* for how long one of the others had lasted */
    uint64_t throughout; /* in how many threads it was under way all the time */
    struct text remarks; /* lines */
};

struct timing_result {
    VEC(struct timed_function) functions;
    int64_t elapsed, ended; /* the second on the monotonic clock */
    uint64_t spent;         /* by the target, on the probes */
    size_t processes, late_processes, forks;
    bool has_late_code; /* a process loaded some of the functions meanwhile */
};

void timing_result_deinit(struct timing_result *result);
/* Writes the printout's `timing`. */
void timing_result_write(const struct printout *out);
