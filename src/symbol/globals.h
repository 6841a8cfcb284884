/* Names for the global variables of a process. */
#pragma once

#include "symbol/space.h"

/* A variable of this size is the lock or condition itself, and no structure that holds one. */
enum { LARGEST_PRIMITIVE = 56 };

struct global {
    struct module *module; /* NULL if the address is in no module's data */
    uint64_t address;      /* in the module */
};

struct global global_locate(struct space *space, uint64_t address);
/*
 * Appends `variable`, `variable+0x10` or `module+0x4010`. A variable of at most `whole` bytes gets
 * no offset. This goes through the whole symbol table, so the caller should remember the result.
 */
void global_name(const struct global *global, uint64_t whole, struct text *name);
