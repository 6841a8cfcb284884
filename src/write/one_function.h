/* Close views of one function, for the shell. `graph` is that of the printout's profile. */
#pragma once

#include "profile/graph.h"
#include "write/printout.h"

/* Writes its callers, or its callees. The profile has one frame for each function. */
void write_calls(const struct printout *out, const struct graph *graph,
                 const struct function_count *function, bool callers);
/*
 * Writes its source lines. The profile has one frame for each line. Returns false, and writes
 * nothing, if no line of the function is known.
 */
bool write_listing(const struct printout *out, const struct graph *graph, const char *function);
