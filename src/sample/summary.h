/* The closing summary of a run: what it did, what that cost the target, and what it lacks. */
#pragma once

#include "capture/capturer.h"
#include "sample/profile_sink.h"

/* Appends its lines. The profile is the sink's run, as the catalog has named it. */
void summary_spell(const struct profile *profile, const struct run_stats *stats,
                   const struct capturer *capturer, const struct catalog *catalog,
                   struct text *lines);
/* Appends only the lines about one module that lacks names. */
void summary_hint_at_symbols(const struct nameless *nameless, struct text *lines);
