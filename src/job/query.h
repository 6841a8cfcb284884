/* Runs a user's read-only SQL on some sources. */
#pragma once

#include "job/sources.h"

/* Sources that are not just one whole store are put into a temporary one; see merge_into(). */
bool query_sources(const source_list *sources, const struct input_settings *settings,
                   const char *sql, const struct printout *out, struct error *error);
