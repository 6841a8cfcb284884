/* Which threading.Lock or RLock a thread waits for, and who has it. */
#pragma once

#include "runtimes/python/frames.h"

/* The lock for which the thread sleeps in that walk; or 0. */
uint64_t python_awaited_lock(struct python_frames *self, const struct maps *maps,
                             const struct capture *capture, const struct walk *walk);
/* Whether one of those frames is inside a `with` on the lock. A Lock records no owner. */
bool python_is_inside_with(struct python_memory *memory, const struct python_stack *stack,
                           uint64_t lock);
