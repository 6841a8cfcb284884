/*
 * The parts of a running thread's stack that an interrupt could not copy: what lies beyond its
 * limit, and other stacks.
 *
 * They are read while the thread runs on, once before the interrupt and again after it. They count
 * only if every reading has the same return addresses, and the copied part still has its own. The
 * thread could also have left and come back between two readings. So those go on for as long again
 * as that time was, many in a row must agree, and a thread that is often caught out is not
 * believed.
 */
#pragma once

#include "symbol/space.h"
#include "unwind/stack_copy.h"

/* All zeros at first. It stays so for a thread whose copies are whole. */
struct outer_stack {
    struct stack_part wanted[STACK_PARTS]; /* what copies have lacked; it has no bytes */
    struct stack_part before[STACK_PARTS];
    int64_t read_at;
    unsigned unused;    /* for how many copies nothing was lacking */
    uint8_t agreements; /* how many readings in a row were the same, up to what it takes */
    uint8_t changes;    /* a bit for each of the last uses, set if a return address had changed */
};

void outer_stack_deinit(struct outer_stack *outer);
/* Call it just before the interrupt. */
void outer_stack_read_before(struct outer_stack *outer, const struct target *target);
/* Completes a part, of which the interrupt has `copied` the first bytes. Returns how many more are
 * sure. It sets *is_worth_retaking if another copy could have more. */
size_t outer_stack_read_after(struct outer_stack *outer, const struct maps *maps,
                              const struct target *target, struct stack_part whole, size_t copied,
                              bool *is_worth_retaking);
/* Call it once the copy is made, as the first reading is of no use for another. */
void outer_stack_forget_before(struct outer_stack *outer);
