/* Reads sources into a profile. */
#pragma once

#include "output/outputs.h"
#include "sample/settings.h"
#include "source/source.h"

/* How sources are read. What is pointed to is borrowed. */
struct input_settings {
    const struct sample_settings *sample; /* what to keep, and where debug files are */
    const char *sysroot;                  /* for cores, or NULL */
    const char *event;                    /* of perf's, or NULL */
    bool weighs_by_period;
    bool keeps_offsets;  /* even with no debug files, as some may be named later */
    bool marks_stalls;   /* the incidents of a store are all that pmp stalls finds */
    bool likes_timeline; /* load those of a lone store, if all its selected runs have one and they
                            are small */
    bool compares;       /* in the way that `per` says */
    enum basis per;
    bool by_host;
    bool verbose;
};

/* What store_load() is to load. */
unsigned input_load_details(const struct input_settings *settings);

/* Whether those runs will be compared by their cost, for which each needs its own tick. */
bool input_tells_runs_apart(const struct input_settings *settings, const run_list *runs);

/* Reads a dump or a core into `source->profile`, so that it can be used more than once. */
bool source_hold(struct source *source, const struct input_settings *settings, struct error *error);
/* Returns a new profile of them all. Unless `outputs` is NULL, each must have what those need. */
struct profile *sources_read(const struct source *sources, size_t count,
                             const struct input_settings *settings, const struct outputs *outputs,
                             struct error *error);
