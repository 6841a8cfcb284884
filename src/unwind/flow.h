/*
 * Follows a function's instructions along every path, keeping track of SP and FP. This tells the
 * size of a frame whose FP is not known, and the shape of one that has no unwind table.
 *
 * It is an abstract interpretation. Each instruction has a state that says what SP, FP and the link
 * register hold before it, as offsets from their values at the start. Where two paths meet, the
 * state keeps only what they agree on, and the instruction is visited again if that changed it.
 *
 * Addresses are the process's. A `pc` that is not `exact` is a return address.
 */
#pragma once

#include "symbol/space.h"
#include "unwind/recipe.h"

struct flow_place {
    const struct space *space;
    const struct code *code;
    uint64_t pc;
    bool exact;
};

/* FP - SP lies between these. */
struct gap {
    uint32_t least, most;
};
#define GAP_ANY ((struct gap){0, UINT32_MAX})

/* From the function's entry at `start`. False if that gives no recipe; *gap is set either way. */
bool flow_from_entry(const struct flow_place *place, uint64_t start, uint64_t end,
                     struct recipe *recipe, struct gap *gap);
/* For a function whose entry is not known: onwards, to where it returns. */
bool flow_to_exit(const struct flow_place *place, struct recipe *recipe);
/* False only if a call of `callee` is sure not to get to the place without another call. */
bool flow_may_reach(const struct flow_place *place, uint64_t callee);
/* Whether the place comes straight after `start`, with no jump or return between. */
bool flow_runs_into(const struct flow_place *place, uint64_t start);
