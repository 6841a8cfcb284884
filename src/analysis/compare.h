/* Finds the changes between two profiles that chance does not explain. docs/store.md has the test.
 */
#pragma once

#include "analysis/comparison.h"

/* The profiles are what a view has made, and are not needed afterwards. */
void comparison_init(struct comparison *comparison, const struct profile *const profiles[SIDES],
                     const char *const names[SIDES]);
