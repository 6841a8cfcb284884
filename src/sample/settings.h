/* What to sample, when, and what to keep of it. Whatever is pointed to must outlive the sampler. */
#pragma once

#include "capture/settings.h"
#include "symbol/naming.h"

struct sample_settings {
    struct capture_settings capture;
    struct debug_options debug;
    enum line_demand lines;

    uint64_t rounds; /* 0 for no limit */
    int64_t interval;
    int64_t duration; /* 0 for no limit */
    bool recurs;      /* it is one of many runs, and its duration is not the user's */
    /* It is paused and cleared now and then, and its runs are joined. The schedule goes on
     * meanwhile. */
    bool is_sliced;
    bool no_jitter;

    /* Each of these costs memory or time, so it is set only if somebody will look. */
    bool keep_ids;         /* count each process and thread apart */
    bool timeline;         /* keep the order of the samples, and the addresses of their frames */
    bool usage;            /* work out each thread's use of a CPU */
    bool identify_program; /* find the program's name and build id */
};
