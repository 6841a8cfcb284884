#include "watch/ring.h"

#include "profile/derive.h"
#include "util/clock.h"

#include <stdlib.h>

/* While the store is slow, an ordinary run grows by up to this. */
#define LONGEST_DELAY (600 * SECOND)

static int64_t end_of(const struct run *run)
{
    return run->started + run->elapsed / MICROSECOND;
}

static void store_ordinary(struct ring *ring)
{
    if (ring->ordinary)
        saver_store(&ring->saver, &ring->ordinary, 1, NULL, ring->ordinary->has_timeline);
    profile_release(&ring->ordinary);
}

static void keep_as_ordinary(struct ring *ring, const struct profile *slice)
{
    if (!ring->ordinary)
        ring->ordinary = profile_create(ring->saver.outputs->save.timeline);
    profile_absorb(ring->ordinary, slice, &(struct derivation){0});
    const struct run *last = slice->runs.items;
    int64_t length = (end_of(last) - ring->ordinary->runs.items[0].started) * MICROSECOND;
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
    while (ring->slices.count && end_of(ring->slices.items[0]->runs.items) < time) {
        if (ring->every)
            keep_as_ordinary(ring, ring->slices.items[0]);
        drop_oldest(ring);
    }
}

void ring_store(struct ring *ring, const struct profile *notes, bool with_timeline)
{
    store_ordinary(ring);
    if (ring->slices.count)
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
