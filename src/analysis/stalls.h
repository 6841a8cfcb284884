/* The unusual periods of a history, from its timeline. */
#pragma once

#include "analysis/detector.h"

/* As in "7.2 threads in MDL_wait::timed_wait, usually 0 (a metadata lock)". */
void stalls_spell(const struct census *census, const struct departure *departure,
                  struct text *text);

/*
 * Returns them oldest first, with their strings in `strings`. Each host's executable is a history
 * of its own. Where a run has incidents, those stand for it; and pieces of one stall are joined.
 */
incident_list stalls_find(const struct profile *profile, struct profile *strings);
