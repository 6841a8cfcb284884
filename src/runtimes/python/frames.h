/*
 * A thread's Python frames, and their place in its native stack.
 *
 * They are read after the native stack was copied, while the thread may run. So they are read
 * several times, and only the outer ones that stay the same count. The native frames count as far
 * as their return addresses are then still in place.
 */
#pragma once

#include "capture/inspector.h"
#include "runtimes/python/objects.h"

struct python_frame {
    uint64_t address, code;
    uint64_t instruction; /* in units of two bytes */
    bool is_entry; /* native code has called it, so it has a frame of the interpreter's loop to
                      itself and its callees */
};

struct python_stack {
    VEC(struct python_frame) frames; /* outermost first */
    bool is_cut;                     /* the inner ones changed as they were read */
};

struct python_frames {
    struct python_memory memory;
    struct block_cache fresh;
    uint64_t loop_start, loop_size; /* of _PyEval_EvalFrameDefault, in the target */
    uint64_t loop_frame_size;       /* 0 until it has been seen */
    struct intern
        known; /* from a place in a code object to its frame in the dictionary, plus one */
    struct python_stack again;
};

void python_frames_deinit(struct python_frames *self);
/* Returns false if there are none, or they cannot be read. */
bool python_read_stack(struct python_frames *self, uint64_t thread, struct python_stack *stack);
/* Returns INTERN_NONE if it is no frame of the script's. */
uint32_t python_add_frame(struct python_frames *self, const struct python_frame *frame,
                          struct profile *dictionary);
/* How many native frames are inside the innermost frame of the interpreter's loop. */
size_t python_count_callees(struct python_frames *self, const struct walk *walk);
/* Fills `shown`, unless the two stacks cannot be joined. Returns whether they are of the same
 * moment. */
bool python_join_stacks(struct python_frames *self, const struct inspection *inspection,
                        const struct capture *capture, const struct walk *walk,
                        const struct python_stack *stack, struct walk *shown);
