/*
 * Go calls C on the thread's own stack, and not on the goroutine's. To find its way back,
 * runtime.asmcgocall leaves two words in its frame there, which are called a slot here:
 *
 *     slot:      how far the goroutine's SP is below the top of its stack, which can move
 *     slot + 8:  the goroutine's record, which begins with the bounds of that stack
 */
#pragma once

#include "unwind/stack_copy.h"

enum { GOROUTINE_BOUNDS_SIZE = 2 * CPU_WORD };

/* What the copy does not tell is 0. */
struct goroutine {
    uint64_t record;
    uint64_t sp, top;
};

static inline struct goroutine goroutine_read(const struct stack_copy *copy, uint64_t slot)
{
    uint64_t depth, record, bottom, top;
    if (!stack_copy_read(copy, slot, &depth) || !stack_copy_read(copy, slot + CPU_WORD, &record))
        return (struct goroutine){0};
    if (!stack_copy_read(copy, record, &bottom) ||
        !stack_copy_read(copy, record + CPU_WORD, &top) || bottom >= top || depth > top - bottom)
        return (struct goroutine){.record = record};
    return (struct goroutine){record, top - depth, top};
}
