/* The unusual periods of a history, from its timeline. */
#pragma once

#include "diagnosis/detector.h"

/* As in "7.2 threads in MDL_wait::timed_wait, usually 0 (a metadata lock)". */
void stalls_spell(const struct thread_counter *counter, const struct departure *departure,
                  struct text *text);

/* A history is searched in an outline, which lacks detail. This adds some of its runs in full to a
 * profile that has their strings, and gives each one's own counts. */
struct run_source {
    void (*load)(void *arg, const run_list *runs, struct profile *profile, run_count_list *counts);
    void *arg;
};

/*
 * Returns them oldest first, with their strings in `strings`. Each host's executable is a history
 * of its own. Where a run has incidents, those stand for it; and pieces of one stall are joined.
 * `source` may be NULL.
 */
incident_list stalls_find(const struct profile *profile, struct profile *strings,
                          const struct run_source *source);
