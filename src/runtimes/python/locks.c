#include "runtimes/python/locks.h"

#define LOCK_TYPES "_thread.lock|_thread.RLock"
/* A lock object goes on with a pointer to a semaphore, or in later versions with a byte that is a
 * mutex. */
enum { LOCK_BODY = 16, MUTEX_HAS_SLEEPERS = 2, MOST_SEARCHED = 512, MOST_VALUES = 256 };

/* The functions that sleep have the object, or the mutex's address, among their variables. */
uint64_t python_awaited_lock(struct python_frames *self, const struct maps *maps,
                             const struct capture *capture, const struct walk *walk)
{
    struct python_memory *memory = &self->memory;
    const struct captured_stack *stack = capture->stack;
    size_t callees = python_count_callees(self, walk);
    if (stack->seen.number != SYS_futex || callees + 1 >= walk->frames.count)
        return 0;
    uint64_t word,
        start = walk->frames.items->sp,
        end = MIN(walk->frames.items[callees + 1].sp, start + MOST_SEARCHED * sizeof(word));
    bool is_parked = stack->seen.args[0] - start < end - start;
    for (uint64_t at = start; at < end && stack_copy_read(&stack->copy, at, &word);
         at += CPU_WORD) {
        uint64_t lock = is_parked ? word - LOCK_BODY : word;
        if (!maps_find(maps, lock) || word - start < end - start)
            continue;
        uint64_t body = block_cache_word(&memory->objects, lock + LOCK_BODY);
        if ((is_parked ? body & MUTEX_HAS_SLEEPERS : body == stack->seen.args[0]) &&
            python_has_type(memory, lock, LOCK_TYPES))
            return lock;
    }
    return 0;
}

/* The values that the frame's blocks keep on its stack are live, and those above them may be left
 * over. */
static uint64_t find_live_values(struct python_memory *memory, const struct python_frame *frame,
                                 uint64_t *count)
{
    enum { BLOCK_SIZE = 12, BLOCK_LEVEL = 8, FIRST_BLOCK = 8 };
    const struct python_layout *layout = &memory->layout;
    struct block_cache *cache = &memory->objects;
    if (layout->handlers) {
        *count = python_guarded_depth(memory, frame->code, frame->instruction);
        return frame->address + layout->slots +
               CPU_WORD *
                   block_cache_number(cache, frame->code + layout->variables, sizeof(int32_t));
    }
    uint64_t blocks = block_cache_number(cache, frame->address + layout->blocks, sizeof(int32_t));
    *count = blocks ? block_cache_number(cache,
                                         frame->address + layout->blocks + FIRST_BLOCK +
                                             (blocks - 1) * BLOCK_SIZE + BLOCK_LEVEL,
                                         sizeof(int32_t))
                    : 0;
    return block_cache_word(cache, frame->address + layout->values);
}

/* A `with` keeps the lock's __exit__ there: a bound method, or from 3.14 a descriptor and then the
 * lock. */
bool python_is_inside_with(struct python_memory *memory, const struct python_stack *stack,
                           uint64_t lock)
{
    enum { METHOD_SELF = 24 };
    VEC_FOR (frame, stack->frames) {
        uint64_t count, values = find_live_values(memory, frame, &count), before = 0;
        for (uint64_t i = 0; i < MIN(count, MOST_VALUES); i++) {
            uint64_t value =
                python_untagged(block_cache_word(&memory->objects, values + i * CPU_WORD));
            if (value == lock ? python_has_type(memory, before, "method_descriptor")
                              : block_cache_word(&memory->objects, value + METHOD_SELF) == lock &&
                                    python_has_type(memory, value, "builtin_*"))
                return true;
            before = value;
        }
    }
    return false;
}
