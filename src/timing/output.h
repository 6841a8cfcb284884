/* Where the table goes, and where the stacks of the slow calls. */
#pragma once

#include "timing/request.h"
#include "timing/result.h"

/* `stacks` is NULL if there are none. */
void timing_write(const struct timing_request *request, const struct timing_result *result,
                  struct profile *stacks, struct error *error);
