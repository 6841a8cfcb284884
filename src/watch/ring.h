/*
 * The recent past, as slices: runs of a few seconds, with names and timelines. Each round is stored
 * at most once, either in a stall's run, or under --every in an ordinary run as it leaves the ring.
 *
 * The ring holds steady times (see clock.h). A run gets wall times as it is stored, by the wall
 * clock of that moment, so all of its times agree even if that clock was set in between.
 */
#pragma once

#include "watch/saver.h"

struct ring {
    struct saver saver;
    int64_t every;                /* the length of an ordinary run, or 0 for none */
    int64_t epoch, wall_offset;   /* of its steady times */
    VEC(struct profile *) slices; /* oldest first */
    uint64_t samples;
    struct profile *ordinary; /* the slices that have left since the last run; or NULL */
};

/* What to add to a steady time to get a wall time. */
int64_t ring_wall_offset(struct ring *ring);
/* Takes over the slice, which may be NULL. */
void ring_add(struct ring *ring, struct profile *slice);
/* Removes the slices that end before that time. */
void ring_trim(struct ring *ring, int64_t time);
/* Stores all slices as one run, with the incidents of `notes`, whose times become wall times. */
void ring_store(struct ring *ring, struct profile *notes, bool with_timeline);
/* Removes all slices, and stores the ordinary run. Call it before a gap in the sampling. */
void ring_drain(struct ring *ring);
/* Drains the ring, waits for the store, and frees all. Returns whether every run was stored. */
bool ring_finish(struct ring *ring);
