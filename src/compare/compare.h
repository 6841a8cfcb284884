/* Finds the changes between two profiles that chance does not explain. */
#pragma once

#include "compare/comparison.h"

/* The profiles come from view_apply(). They may be destroyed afterwards. Only a timeline shows how
 * much their runs vary. `wanted` gives way to what the profiles allow. */
void comparison_init(struct comparison *comparison, const struct profile *const profiles[SIDES],
                     const char *const names[SIDES], enum basis wanted);
