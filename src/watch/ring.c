#include "watch/ring.h"

#include "profile/derive.h"
#include "util/clock.h"

#include <stdlib.h>

/* While the store is busy, an ordinary run may grow by this much before it is stored anyway. */
#define LONGEST_DELAY (600 * SECOND)
/*
 * A smaller change of the wall clock's offset is taken for the time between two readings. Ignoring
 * it lets each piece of a long stall begin exactly where the last one ended.
 */
#define LEAST_STEP (WALL_SECOND / 10)

int64_t ring_wall_offset(struct ring *ring)
{
    int64_t offset = clock_epoch() - ring->epoch;
    if (llabs(offset - ring->wall_offset) >= LEAST_STEP)
        ring->wall_offset = offset;
    return ring->wall_offset;
}

static void shift_times(struct profile *profile, int64_t offset)
{
    VEC_FOR (run, profile->runs)
        run->started += offset;
    VEC_FOR (tick, profile->ticks)
        tick->time += offset;
    VEC_FOR (incident, profile->incidents) {
        incident->began += offset;
        incident->ended += offset;
    }
}

static void store_ordinary(struct ring *ring)
{
    if (!ring->ordinary)
        return;
    shift_times(ring->ordinary, ring_wall_offset(ring));
    saver_store(&ring->saver, &ring->ordinary, 1, NULL, ring->ordinary->has_timeline);
    profile_release(&ring->ordinary);
}

static void keep_as_ordinary(struct ring *ring, const struct profile *slice)
{
    if (!ring->ordinary)
        ring->ordinary = profile_create(ring->saver.outputs->save.timeline);
    profile_absorb(ring->ordinary, slice, &(struct derivation){0});
    const struct run *last = slice->runs.items;
    int64_t length = (run_end(last) - ring->ordinary->runs.items[0].started) * MICROSECOND;
    if (length + last->elapsed / 2 >=
        ring->every + (saver_is_busy(&ring->saver) ? LONGEST_DELAY : 0))
        store_ordinary(ring);
}

static void drop_oldest(struct ring *ring)
{
    struct profile **slices = ring->slices.items;
    ring->samples -= slices[0]->samples;
    profile_destroy(slices[0]);
    memmove((void *)slices, (void *)(slices + 1), --ring->slices.count * sizeof(void *));
}

void ring_add(struct ring *ring, struct profile *slice)
{
    if (!slice)
        return;
    VEC_PUSH(ring->slices, slice);
    ring->samples += slice->samples;
}

void ring_trim(struct ring *ring, int64_t time)
{
    while (ring->slices.count && run_end(ring->slices.items[0]->runs.items) < time) {
        if (ring->every)
            keep_as_ordinary(ring, ring->slices.items[0]);
        drop_oldest(ring);
    }
}

void ring_store(struct ring *ring, struct profile *notes, bool with_timeline)
{
    store_ordinary(ring);
    int64_t offset = ring_wall_offset(ring);
    shift_times(notes, offset);
    VEC_FOR (slice, ring->slices)
        shift_times(*slice, offset);
    saver_store(&ring->saver, ring->slices.items, ring->slices.count, notes, with_timeline);
    while (ring->slices.count)
        drop_oldest(ring);
}

void ring_drain(struct ring *ring)
{
    ring_trim(ring, INT64_MAX);
    store_ordinary(ring);
}

bool ring_finish(struct ring *ring)
{
    ring_drain(ring);
    free((void *)ring->slices.items);
    return saver_finish(&ring->saver);
}
