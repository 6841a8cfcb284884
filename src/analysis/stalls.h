/* The unusual periods of a history, from its timeline. */
#pragma once

#include "analysis/detector.h"

/* As in "7.2 threads in MDL_wait::timed_wait, usually 0 (a metadata lock)". */
void stalls_spell(const struct census *census, const struct departure *departure,
                  struct text *text);

/* Where the runs of an outline can be had in full. The caller destroys what `load` returns. */
struct run_source {
    struct profile *(*load)(void *arg, const struct profile *outline, const struct run *run);
    void *arg;
};

/*
 * Returns them oldest first, with their strings in `strings`. Each host's executable is a history
 * of its own. Where a run has incidents, those stand for it; and pieces of one stall are joined.
 * `source` may be NULL.
 */
incident_list stalls_find(const struct profile *profile, struct profile *strings,
                          const struct run_source *source);
