/* A thread's registers and a copy of its stack, taken at one instant. */
#pragma once

#include "unwind/cpu.h"

#include <string.h>

struct stack_part {
    uint64_t start;
    size_t size;
    unsigned char *bytes;
};

/* The second part is for the stack that a signal handler on an alternate stack interrupted. */
enum { STACK_PARTS = 2 };

struct snapshot {
    struct registers registers;
    struct stack_part parts[STACK_PARTS];
};

/* The part that holds a whole word at that address, or NULL. */
static inline const struct stack_part *snapshot_part(const struct snapshot *snapshot,
                                                     uint64_t address)
{
    for (const struct stack_part *p = snapshot->parts; p < snapshot->parts + STACK_PARTS; p++)
        if (p->size >= CPU_WORD && address - p->start <= p->size - CPU_WORD)
            return p;
    return NULL;
}

static inline bool snapshot_read(const struct snapshot *snapshot, uint64_t address, uint64_t *word)
{
    const struct stack_part *part = snapshot_part(snapshot, address);
    if (part)
        memcpy(word, part->bytes + (address - part->start), sizeof(*word));
    return part != NULL;
}
