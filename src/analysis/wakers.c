#include "analysis/wakers.h"

#include <stdlib.h>

struct gatherer {
    const struct profile *profile;
    enum waker_grouping grouping;
    waker_list list;
    struct intern keys; /* their ids are places in the list */
    struct intern members;
};

/* A connection can change its thread. */
static uint64_t identify(const struct profile *profile, const struct waker *waker)
{
    uint64_t connection = profile_session(profile, waker->session)->connection;
    return connection ? connection : UINT64_C(1) << 63 | (uint32_t)waker->tid;
}

static uint64_t place_of(const struct profile *profile, const struct waker *waker)
{
    return (uint64_t)session_text(profile_session(profile, waker->session)) << 32 | waker->node;
}

static bool is_new_member(struct gatherer *gatherer, uint32_t group, const struct waker *waker,
                          bool is_start)
{
    uint64_t key[] = {group, is_start, identify(gatherer->profile, waker)};
    bool added = false;
    if (waker->tid)
        intern_slot(&gatherer->members, key, sizeof(key), &added);
    return added;
}

static int compare_wakings(const struct waking *a, const struct waking *b)
{
    return a->waker.kind != b->waker.kind ? COMPARE(a->waker.kind, b->waker.kind)
           : a->start.tid != b->start.tid ? COMPARE(a->start.tid, b->start.tid)
                                          : COMPARE(a->waker.tid, b->waker.tid);
}

static void add_waking(struct gatherer *gatherer, const struct waking *waking,
                       const struct waking_sum *sum)
{
    const struct profile *profile = gatherer->profile;
    uint64_t key[4] = {waking->waker.kind, waking->resumed};
    if (gatherer->grouping == WAKERS_BY_ORIGIN) {
        key[2] = identify(profile, waking_origin(waking));
    } else {
        key[2] = place_of(profile, &waking->waker);
        key[3] = place_of(profile, &waking->start);
        key[1] |= (waking->waker.tid ? 2U : 0) | (waking->start.kind ? 4U : 0);
    }
    uint32_t place = intern_add(&gatherer->keys, key, sizeof(key));
    if (place == gatherer->list.count)
        VEC_PUSH(gatherer->list, (struct waker_group){.waking = *waking});
    struct waker_group *group = &gatherer->list.items[place];
    waking_sum_add(&group->sum, sum);
    group->wakers += is_new_member(gatherer, place, &waking->waker, false);
    group->starts += is_new_member(gatherer, place, &waking->start, true);
    group->chained_waits += waking->start.kind ? sum->waits : 0;
    if (sum->samples > group->waking_samples ||
        (sum->samples == group->waking_samples && compare_wakings(waking, &group->waking) < 0)) {
        group->waking = *waking;
        group->waking_samples = sum->samples;
    }
}

static int compare_groups(const void *left, const void *right)
{
    const struct waker_group *a = left, *b = right;
    return a->sum.samples != b->sum.samples ? COMPARE(b->sum.samples, a->sum.samples)
           : a->sum.total != b->sum.total   ? COMPARE(b->sum.total, a->sum.total)
                                            : compare_wakings(&a->waking, &b->waking);
}

waker_list wakers_gather(const struct profile *profile, const uint32_t *tallies, size_t count,
                         enum waker_grouping grouping)
{
    if (!profile->wakings.count)
        return (waker_list){0};
    AUTO_FREE bool *is_wanted = xcalloc(profile->tallies.count, sizeof(*is_wanted));
    for (size_t i = 0; i < count; i++)
        is_wanted[tallies[i]] =
            profile_tally(profile, tallies[i])->context.activity != ACTIVITY_IDLE;
    struct gatherer gatherer = {.profile = profile, .grouping = grouping};
    for (uint32_t id = 0; id < profile->wakings.count; id++)
        if (is_wanted[profile_waking(profile, id)->tally])
            add_waking(&gatherer, profile_waking(profile, id), profile_waking_sum(profile, id));
    VEC_SORT(gatherer.list, compare_groups);
    intern_deinit(&gatherer.keys);
    intern_deinit(&gatherer.members);
    return gatherer.list;
}
