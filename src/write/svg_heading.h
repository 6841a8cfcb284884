/* The lines above a flame graph: what it is of, what it leaves out, and what its colours mean. */
#pragma once

#include "write/printout.h"

/* In pixels. */
size_t svg_heading_height(const struct printout *out);
void svg_write_heading(const struct printout *out, bool has_kernel);
