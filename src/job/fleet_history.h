/* The stalls in a fleet's store. It is read a few hosts at a time. */
#pragma once

#include "job/fleet_reading.h"

/* Appends a line for each, oldest first. */
bool fleet_history_list(const struct source *source, struct text *lines, struct error *error);
/* Adds them to the incidents of a profile, by their times alone. */
void fleet_history_mark(struct fleet_reading *reading, struct profile *profile);
