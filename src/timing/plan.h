/*
 * Where to probe one process: at each function's entry, and at every instruction by which it can
 * leave. The kernel's return probes would need no exits, but they put a false return address on the
 * stack, which kills a program as soon as an exception passes or a runtime moves that stack.
 *
 * A call that ends in a tail call lasts until that callee returns, so the callee's exits are probed
 * too. They are called far, and the others near.
 */
#pragma once

#include "timing/functions.h"
#include "unwind/rules.h"

struct probe {
    uint64_t address;
    const struct code *code;
    union site site; /* with no cost yet */
    bool is_stepped;
    bool only_patches; /* an earlier probe there still counts the hits */
};
typedef VEC(struct probe) probe_list;

/* Leaves no probes if the process has none of the functions. Fails if one cannot be timed. */
bool plan_probes(struct functions *functions, struct space *space, struct rules *rules,
                 probe_list *probes, struct error *error);
