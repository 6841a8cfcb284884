/* pmp time: places the probes, minds what they cost, takes them off, and writes the result. */
#pragma once

#include "timing/request.h"

/* Returns the exit status. */
int time_calls(const struct timing_request *request);
