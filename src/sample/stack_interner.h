/* Enters stacks into a dictionary, with each frame as a module and an offset. */
#pragma once

#include "profile/profile.h"
#include "unwind/walk.h"

/* One frame of the stack that was entered last. */
struct interned_step {
    const struct module *module;
    uint64_t offset, function, address;
    uint32_t parent, node;
};

struct stack_interner {
    struct profile *dictionary;
    bool keeps_addresses;
    VEC(struct interned_step) last; /* from its root, which the next stack is likely to share */
    bool met_nameless_jit;
};

/* These return a node. */
uint32_t stack_interner_add(struct stack_interner *interner, struct space *space,
                            const struct walk *walk);
uint32_t stack_interner_add_label(struct stack_interner *interner, const char *label);
/* Adds the frames of a kernel stack, as /proc spells it, under `node`. */
uint32_t stack_interner_add_kernel(struct stack_interner *interner, const char *stack,
                                   uint32_t node);
