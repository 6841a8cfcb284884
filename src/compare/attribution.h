/* Tells the functions that caused a change from the callers and callees that only carry it. */
#pragma once

#include "compare/comparison.h"

struct function_weight {
    struct count counts[WEIGHT_CLASSES][SIDES];
    uint64_t last_stack; /* the number of the stack that was added last, as in `stacks` below */
};

struct call {
    uint32_t caller, callee;
};

struct call_weight {
    uint64_t samples[WEIGHT_CLASSES][SIDES];
    uint64_t last_stack;
};

/* Inclusive counts. A stack counts once for each function and call, however often it has them. */
struct weights {
    struct function_weight *functions; /* by frame */
    struct intern calls;               /* from a struct call to its struct call_weight */
    struct count totals[WEIGHT_CLASSES][SIDES];
    uint64_t stacks;
};

/* Fills in `role` and `carries` of each of these changes, whose cause is then among them. */
void attribute_changes(const struct comparison *comparison, const struct weights *weights,
                       change_list *changes);

/* Whether a function has come to have a larger share of all that is compared. */
bool attribution_share_rose(const struct weights *weights, const struct change *change);
