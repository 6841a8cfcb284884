/* The closing summary of a run: what it did, what that cost the target, and what it lacks. */
#pragma once

#include "capture/capturer.h"
#include "capture/settings.h"
#include "sample/profile_sink.h"

/* Appends its lines. The profile is the sink's run, as the catalog has named it. */
void summary_spell(const struct profile *profile, const struct run_stats *stats,
                   const struct capturer *capturer, const struct catalog *catalog, bool has_tasks,
                   struct text *lines);
/* Appends only the lines about one module that lacks names. */
void summary_hint_at_symbols(const struct nameless *nameless, struct text *lines);

/* What the user may want to do about the target. It need be said only once. */
void summary_add_hints(const struct profile *profile, const struct catalog *catalog,
                       const struct process_choice *choice, pid_t principal, struct text *lines);
