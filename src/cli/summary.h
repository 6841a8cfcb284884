/* What a person at a terminal is told during a run, and after it. */
#pragma once

#include "sample/sampler.h"

/* Whether stderr is a terminal that can show a bar, with pmp in its foreground. */
bool progress_is_wanted(void);
/* `arg` is the run's sample_settings. */
void progress_show(void *arg, const struct progress *progress);

/* Appends its lines. Call it after the frames have been named. */
void summary_spell(const struct ledger *ledger, struct text *out);
