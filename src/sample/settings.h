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
    bool recurs;      /* the run is one of many, so its duration is not one that the user gave */
    /* The sampler is paused and cleared now and then, and its runs are later joined into longer
     * ones. So one schedule goes on through all of them, and their times have this one epoch. */
    bool is_sliced;
    int64_t epoch; /* see clock.h */
    bool no_jitter;
    bool native_frames; /* an interpreter's loop stays, in place of the script's frames */
    bool tasks;         /* where a runtime has its own, they are sampled in place of its threads */

    /* Each of these costs memory or time, so it is set only if somebody will look. */
    bool keep_ids;         /* count each process and thread apart */
    bool timeline;         /* keep the order of the samples, and the addresses of their frames */
    bool usage;            /* work out each thread's use of a CPU */
    bool identify_program; /* find the program's name and build id */
};
