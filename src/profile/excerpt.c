#include "profile/excerpt.h"

#include "util/clock.h"

#include <stdlib.h>

/* A thread's stay in one place. */
struct stay {
    uint32_t node, next_tick;
    uint64_t rounds;
};

static uint64_t extend_stay(struct intern *stays, const struct tally *tally, uint32_t tick)
{
    struct stay *stay = intern_slot(stays, &tally->context.tid, sizeof(tally->context.tid), NULL);
    bool goes_on = stay->next_tick == tick && stay->node == tally->node &&
                   tally->context.state != STATE_RUNNING;
    *stay = (struct stay){tally->node, tick + 1, goes_on ? stay->rounds + 1 : 1};
    return stay->rounds;
}

struct age age_within(struct age age, int64_t from, int64_t to)
{
    int64_t later = MAX(age.seen - to, 0);
    if (age.seen < from || later > age.length / MICROSECOND)
        return (struct age){0};
    return (struct age){age.length - later * MICROSECOND, age.seen - later};
}

static void keep_wakings(struct profile *profile, const struct intern *wakings, uint32_t first)
{
    uint64_t end = first + profile->ticks.count;
    for (uint32_t id = 0; id < wakings->count; id++) {
        struct waking waking = *(const struct waking *)intern_key(wakings, id);
        struct waking_sum sum = *(const struct waking_sum *)intern_value(wakings, id);
        uint64_t began = waking.tick - MIN(MAX(sum.samples, 1), waking.tick);
        if (waking.tick < first || began >= end || !profile_count(profile, waking.tally))
            continue;
        sum.samples = MIN(sum.samples, MIN(waking.tick + UINT64_C(1), end) - MAX(began, first));
        waking.tick -= first;
        profile_add_waking(profile, &waking, &sum);
    }
}

void profile_keep_ticks(struct profile *profile, uint32_t first, uint32_t count)
{
    AUTO_FREE __auto_type ticks = profile->ticks;
    AUTO_FREE __auto_type moments = profile->timeline;
    CLEANUP(intern_deinit) struct intern wakings = profile->wakings, stays;
    AUTO_FREE struct age *ages = xcalloc(profile->sessions.count, sizeof(*ages));
    for (uint32_t id = 0; id < profile->sessions.count; id++)
        ages[id] = profile_age(profile, id);
    profile->ticks = (__typeof__(ticks)){0};
    profile->timeline = (__typeof__(moments)){0};
    intern_init(&profile->wakings, sizeof(struct waking_sum));
    intern_init(&stays, sizeof(struct stay));
    size_t incidents = profile->incidents.count;
    profile_clear(profile);

    VEC_SORT(moments, compare_moments);
    size_t next = 0;
    for (uint32_t tick = first; tick - first < count && tick < ticks.count; tick++) {
        for (; next < moments.count && moments.items[next].tick <= tick; next++) {
            const struct moment *moment = &moments.items[next];
            if (moment->tick == tick)
                profile_add_sample(profile, moment->tally,
                                   extend_stay(&stays, profile_tally(profile, moment->tally), tick),
                                   moment->cpu);
        }
        profile_end_round(profile, ticks.items[tick].time);
    }
    keep_wakings(profile, &wakings, first);
    if (!profile->ticks.count)
        return;
    int64_t from = profile->ticks.items[0].time,
            to = profile->ticks.items[profile->ticks.count - 1].time;
    for (uint32_t id = 0; id < profile->sessions.count; id++)
        profile_note_age(profile, id, age_within(ages[id], from, to));
    for (size_t i = 0; i < incidents; i++)
        if (profile->incidents.items[i].began <= to && profile->incidents.items[i].ended >= from)
            profile->incidents.items[profile->incidents.count++] = profile->incidents.items[i];
}
