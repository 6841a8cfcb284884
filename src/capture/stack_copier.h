/*
 * Copies the live part of a stack, and learns from each walk how much that is.
 *
 * A copy has up to six parts: the stack that SP is in, and the other stacks that the thread came
 * from. The copier does not unwind, as the thread may be stopped. It goes by hints, which the
 * thread's earlier walks have left. A walk that runs off the copy improves them, and the round may
 * then ask for another copy.
 */
#pragma once

#include "capture/capture.h"
#include "unwind/walk.h"

#define STACK_MOST_BYTES (16 << 20)
/* How far below its stack the SP of a crash may be. */
enum { LARGEST_OVERFLOW = 64 << 10 };

/* Where a stack's bytes come from, and where they go at first. */
struct stack_copier {
    struct space *space;
    ssize_t (*read)(void *arg, uint64_t address, void *buffer, size_t size);
    void *arg;
    unsigned char *buffer;
};

/* Room for one copy, with its first pages touched. */
unsigned char *stack_buffer_create(void);
/* Touches the pages that a copy by these hints may need, so that none faults during a stop. */
void stack_buffer_prepare(unsigned char *buffer, const struct stack_hints *hints);
void stack_buffer_destroy(unsigned char *buffer);

/*
 * Fills the copy's parts, from the SP in its registers, and checks the libraries that they may
 * refer to. The parts point into the buffer. This allocates nothing, so it can run during a stop.
 */
void stack_copier_fill(const struct stack_copier *copier, struct captured_stack *stack);
/* Before SP is known: copies where the stack was last time. Filling uses that if it can. */
void stack_copier_read_ahead(const struct stack_copier *copier, struct captured_stack *stack);
/* For a runtime's hook: adds a part with that memory, unless the copy has its start already, or it
 * is no plain memory, or there is no room. Returns the new part, or NULL. */
struct stack_part *stack_copier_add(const struct stack_copier *copier, struct stack_copy *copy,
                                    uint64_t start, size_t size);
/* Moves the parts from the buffer to the heap. */
void stack_copier_keep(struct captured_stack *stack);

/* Improves the hints by a walk of the copy. Returns true if another copy would take it further. */
bool stack_hints_learn(struct stack_hints *hints, const struct stack_copy *copy,
                       const struct maps *maps, const struct walk *walk);
