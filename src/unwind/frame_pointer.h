/*
 * Works out the frame pointer of a sleeping thread. /proc gives its SP and PC, but not its FP. That
 * matters where a frame's rule needs FP and no callee has saved it. Every path through the function
 * is then followed (flow.h), with one of three results:
 *
 *   - FP - SP is the same on all paths to this call. That is the answer, with no scan.
 *   - The frame was realigned, so FP lies in a small window. The stack is scanned there, and FP is
 *     accepted if just one slot holds a return address that could be this function's.
 *   - The frame grew at run time, as by alloca. It can then hold old frames that look live, even
 *     its own. A slot is accepted only if nothing in the module refers to the function except
 *     direct calls, and just one return address from such a call is on the stack.
 *
 * If FP stays in doubt, the thread is stopped once where that is harmless, and the registers from
 * that stop serve for as long as it sleeps on (sample/resolve.c).
 */
#pragma once

#include "unwind/rules.h"
#include "unwind/stack_copy.h"

/* Finds the FP of the frame at `place`, whose SP is `sp`. False if it could have several values. */
bool recover_fp(struct rules *rules, struct space *space, const struct stack_copy *copy,
                const struct flow_place *place, uint64_t sp, uint64_t *fp);

/* The rule for `word` as a return address, or NULL if it cannot be one. */
const struct rule *return_rule(struct rules *rules, struct space *space, uint64_t word);
