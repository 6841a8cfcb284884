/*
 * The recent past, as slices: short named runs with timelines. Each round is stored at most once:
 * in a stall's run, or as it leaves the ring, in an ordinary one.
 */
#pragma once

#include "watch/saver.h"

struct ring {
    struct saver saver;
    int64_t every;                /* the length of an ordinary run, or 0 for none */
    VEC(struct profile *) slices; /* oldest first */
    uint64_t samples;
    struct profile *ordinary; /* the slices that have left since the last run; or NULL */
};

/* Takes over the slice, which may be NULL. */
void ring_add(struct ring *ring, struct profile *slice);
/* Lets go of those that end before that time, in microseconds since 1970. */
void ring_trim(struct ring *ring, int64_t time);
/* Stores all slices as one run, with the incidents of `notes`. */
void ring_store(struct ring *ring, const struct profile *notes, bool with_timeline);
/* Lets go of all, as what follows will not join on. */
void ring_drain(struct ring *ring);
/* After that, waits for the store. Returns whether every run got there. */
bool ring_finish(struct ring *ring);
