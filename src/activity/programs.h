/* All that pmp knows of programs: the general rules, and those of each server and runtime. */
#pragma once

#include "profile/activity_rules.h"

/* The programs in the order in which their rules are tried, from 0; NULL after the last. */
const struct known_program *known_program(size_t place);
