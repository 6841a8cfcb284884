/* A thread's registers and a copy of its stack, taken at one instant. */
#pragma once

#include "arch/cpu.h"

#include <string.h>

struct stack_part {
    uint64_t start;
    size_t size;
    unsigned char *bytes;
};

/*
 * The first part is the stack that SP is in. The others are of the stacks that the thread came
 * from: one that a signal handler interrupted, one that a call switched away from, or one that a
 * runtime's link leads to.
 */
enum { STACK_PARTS = 6 };

struct stack_copy {
    struct registers registers;
    struct stack_part parts[STACK_PARTS];
    bool lacks_red_zone; /* the bytes below SP are zeros */
};

/* The part that holds a whole word at that address, or NULL. */
static inline const struct stack_part *stack_copy_part(const struct stack_copy *copy,
                                                       uint64_t address)
{
    for (const struct stack_part *p = copy->parts; p < copy->parts + STACK_PARTS; p++)
        if (p->size >= CPU_WORD && address - p->start <= p->size - CPU_WORD)
            return p;
    return NULL;
}

static inline bool stack_copy_read(const struct stack_copy *copy, uint64_t address, uint64_t *word)
{
    const struct stack_part *part = stack_copy_part(copy, address);
    if (part)
        memcpy(word, part->bytes + (address - part->start), sizeof(*word));
    return part != NULL;
}
