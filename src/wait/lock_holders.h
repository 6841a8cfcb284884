/*
 * Finds the holders of the locks that threads wait for. A lock can change hands many times in one
 * round. So a stack is given as a holder's only if the lock named that thread while the stack was
 * copied, or names it now and the thread has not run since.
 */
#pragma once

#include "capture/capturer.h"
#include "util/thread_map.h"

/* A lock that named a sample's thread as its holder while that thread's stack was copied. */
struct held_lock {
    pid_t pid;
    uint64_t address; /* at which the lock records its holder */
    size_t sample;
};

struct lock_holders {
    struct capturer *capturer;
    struct profile *dictionary;
    struct thread_map threads;  /* a struct last_sample for each */
    VEC(struct held_lock) held; /* of this round */
};

void lock_holders_init(struct lock_holders *holders, struct capturer *capturer,
                       struct profile *dictionary);
void lock_holders_deinit(struct lock_holders *holders);

/* Call for each sample, with its capture and its place in the round. */
void lock_holders_note(struct lock_holders *holders, const struct capture *capture, size_t place);
/* At the end of the round: gives the waits for locks and threads their holders. */
void lock_holders_fill_in(struct lock_holders *holders, struct sample *samples, size_t count,
                          size_t carried);
