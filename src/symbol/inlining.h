/* Whether a module's DWARF shows an inlined call of a function, which is given by its short name.
 */
#pragma once

#include "symbol/module.h"

/* This reads all of the DWARF, which can take seconds. */
bool inlining_is_anywhere(struct module *module, const char *name);
/* This reads only the unit that has that address. */
bool inlining_is_near(struct module *module, const char *name, uint64_t address);
