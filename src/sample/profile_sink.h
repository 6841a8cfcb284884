/* The sink that counts samples, and makes a run of them. */
#pragma once

#include "profile/sample.h"
#include "sample/settings.h"

/* What a run did, beyond what its struct run says. */
struct run_stats {
    uint64_t threads, processes;
    uint64_t by_method[CAPTURE_METHODS];
    uint64_t truncated;
};

/* A sample of the last round, and the id that it was counted under. */
struct counted {
    struct tally tally;
    uint32_t id;
    uint32_t usage; /* the id that its thread's usage probably has */
};

struct profile_sink {
    struct sample_sink sink;
    const struct sample_settings *settings;
    struct profile *profile; /* the counts; it is also the samples' dictionary */
    VEC(struct counted) last_round;
    struct run_stats stats;
    struct run run; /* so far, only its start and its histograms */
};

void profile_sink_init(struct profile_sink *sink, const struct sample_settings *settings);
void profile_sink_deinit(struct profile_sink *sink);

/* Returns a new profile of all that has been counted, with names, as one run. */
struct profile *profile_sink_make_run(const struct profile_sink *sink, struct catalog *catalog);
/* Starts over with no samples. The dictionary stays as it is. */
void profile_sink_clear(struct profile_sink *sink);
