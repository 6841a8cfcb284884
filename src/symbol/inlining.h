#pragma once

#include "symbol/module.h"

/* Whether a module's DWARF shows an inlined call of the function with that short name, in the unit
 * that has `address`. If that is 0, all units are read, which can take seconds. */
bool inlining_is_seen(struct module *module, const char *name, uint64_t address);
