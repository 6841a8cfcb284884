/* Copies the live part of a stack, and learns from each walk how much that is. */
#pragma once

#include "sample/process.h"
#include "unwind/walk.h"

#define COPY_MOST_BYTES (16 << 20)

typedef ssize_t copy_reader(void *arg, uint64_t address, void *buffer, size_t size);

/* Room for one copy, with its first pages touched. */
unsigned char *copy_buffer_create(void);
/* Touches the pages that the thread's next copy may need, so that none faults during a stop. */
void copy_buffer_prepare(unsigned char *buffer, const struct thread *thread);
void copy_buffer_destroy(unsigned char *buffer);

/*
 * Fills the snapshot's parts, from the SP in its registers. They point into `buffer`. This
 * allocates nothing, so it can run during a stop. `read` may be NULL for the usual way.
 */
void copy_stack(struct capture *capture, unsigned char *buffer, copy_reader *read, void *arg);
/* Before SP is known: copies where the stack was last time. copy_stack() uses that if it can. */
void copy_ahead(struct capture *capture, unsigned char *buffer);
/* Moves the parts to the heap. */
void copy_keep(struct capture *capture);
void capture_destroy(struct capture *capture);

/* Updates the thread's hints. Returns true if another copy would now take the walk further. */
bool copy_learn(const struct capture *capture, const struct walk *walk);
