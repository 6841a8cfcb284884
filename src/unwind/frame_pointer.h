/* Works out the frame pointer of a sleeping thread, which /proc does not give. */
#pragma once

#include "unwind/rules.h"
#include "unwind/stack_copy.h"

/*
 * Finds the FP of the frame at `place`, whose SP is `sp`. Returns false if it could have more than
 * one value: a frame that grew at run time can hold old frames that look just like live ones.
 */
bool recover_fp(struct rules *rules, struct space *space, const struct stack_copy *copy,
                const struct flow_place *place, uint64_t sp, uint64_t *fp);

/* The rule for `word` as a return address, or NULL if it cannot be one. */
const struct rule *return_rule(struct rules *rules, struct space *space, uint64_t word);
