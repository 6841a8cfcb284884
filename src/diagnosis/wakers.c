/* Adds up who ended the waits. */
#include "diagnosis/steps.h"

#include <stdlib.h>

/* A waker is worth naming if the waits that it ended had this share of the samples. */
#define NOTABLE_SHARE 0.2

static uint64_t identify(const struct profile *profile, const struct waker *waker)
{
    return thread_identity(profile, waker->session, waker->tid);
}

static uint64_t place_of(const struct profile *profile, const struct waker *waker)
{
    return (uint64_t)session_text(profile_session(profile, waker->session)) << 32 | waker->node;
}

static int compare_wakings(const struct waking *a, const struct waking *b)
{
    return a->waker.kind != b->waker.kind ? COMPARE(a->waker.kind, b->waker.kind)
           : a->start.tid != b->start.tid ? COMPARE(a->start.tid, b->start.tid)
                                          : COMPARE(a->waker.tid, b->waker.tid);
}

static int compare_groups(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct waker_group *a = left, *b = right;
    return a->sum.samples != b->sum.samples ? COMPARE(b->sum.samples, a->sum.samples)
           : a->sum.total != b->sum.total   ? COMPARE(b->sum.total, a->sum.total)
                                            : compare_wakings(&a->waking, &b->waking);
}

waker_list wakers_group(const struct profile *profile, const index_list *wakings, bool by_origin)
{
    SUM_TABLE(groups, struct waker_group);
    SUM_TABLE(wakers, uint64_t);
    SUM_TABLE(starts, uint64_t);
    VEC_FOR (id, *wakings) {
        const struct waking *waking = profile_waking(profile, *id);
        const struct waking_sum *sum = profile_waking_sum(profile, *id);
        const struct waker *waker = &waking->waker, *start = &waking->start;
        struct waker_group *group =
            by_origin
                ? SUM_AT(&groups, waker->kind, waking->resumed,
                         identify(profile, waking_origin(waking)))
                : SUM_AT(&groups, waker->kind, waking->resumed, waker->tid != 0, start->kind != 0,
                         place_of(profile, waker), place_of(profile, start));
        if (!group->waking.waker.kind || sum->samples > group->waking_samples ||
            (sum->samples == group->waking_samples &&
             compare_wakings(waking, &group->waking) < 0)) {
            group->waking = *waking;
            group->waking_samples = sum->samples;
        }
        group->is_by_origin = by_origin;
        waking_sum_add(&group->sum, sum);
        group->chained_waits += start->kind ? sum->waits : 0;
        group->wakers +=
            waker->tid && SUM_ADD(&wakers, 1, (uintptr_t)group, identify(profile, waker)) == 1;
        group->starts +=
            start->tid && SUM_ADD(&starts, 1, (uintptr_t)group, identify(profile, start)) == 1;
    }
    waker_list list = {0};
    SUM_RANK(&groups, list, compare_groups, NULL);
    return list;
}

static bool is_waiter(const struct profile *profile, const struct finding *finding,
                      const struct waker *waker)
{
    uint64_t connection = profile_session(profile, waker->session)->connection;
    VEC_FOR (group, finding->waiters)
        if (connection ? VEC_FIND(group->connections, connection)
                       : VEC_FIND(group->threads, (uint64_t)waker->tid))
            return true;
    return false;
}

static bool has_share(const struct waker_group *group, const struct finding *finding, double share)
{
    return (double)group->sum.samples >= share * (double)finding->own.samples;
}

/* One connection or thread says more than one stack, so it is tried first. */
void wakers_choose(const struct profile *profile, struct finding *finding)
{
    struct waker_group *best = &finding->waker;
    for (int by_origin = 1; by_origin >= 0 && !has_share(best, finding, STALL_DECISIVE_SHARE);
         by_origin--) {
        AUTO_FREE waker_list groups = wakers_group(profile, &finding->wakings, by_origin);
        if (groups.count && groups.items->sum.samples > best->sum.samples &&
            has_share(groups.items, finding, NOTABLE_SHARE))
            *best = *groups.items;
    }
    /* A waker that waited there too only passed the lock on, in a chain whose start was not seen.
     */
    finding->waker_is_decisive = best->waking.waker.tid &&
                                 has_share(best, finding, STALL_DECISIVE_SHARE) &&
                                 !is_waiter(profile, finding, waking_origin(&best->waking));
}
