/* The progress bar of a run. */
#pragma once

#include "sample/sampler.h"

/* Whether stderr is a terminal that can show one. */
bool progress_is_possible(void);
/* `arg` is the run's sample_settings. It shows nothing while pmp is in the background. */
void progress_show(void *arg, const struct progress *progress);
