/* Close views of one function, for the shell. */
#pragma once

#include "write/printout.h"

/* Its callers, or its callees. The profile has a frame for each function. */
void write_calls(const struct printout *out, const char *function, bool callers);
/* Its source lines. Returns false, having written nothing, if the profile knows none. */
bool write_listing(const struct printout *out, const char *function);
