#include "profile/subset.h"

#include "profile/derive.h"

#include <stdlib.h>

/* The share of `whole` that so many of its samples have, spread over those rounds. */
static struct count spread(const struct count *whole, uint64_t samples, uint64_t rounds)
{
    struct count part = {
        samples, (uint64_t)((long double)whole->persistence * samples / whole->samples), {0}};
    struct batching batching = batching_of(rounds);
    for (size_t i = 0; i < BATCHES && rounds; rounds -= batching.rounds[i++]) {
        part.batches[i] = (uint32_t)((long double)samples * batching.rounds[i] / rounds);
        samples -= part.batches[i];
    }
    return part;
}

struct profile *profile_of_runs_with(const struct profile *profile, unsigned facts)
{
    /* Two copies made in the same way have the same ids. */
    AUTO_PROFILE struct profile *whole = profile_derive(profile, &(struct derivation){0});
    struct profile *part = profile_derive(profile, &(struct derivation){0});
    profile_clear(part);
    part->has_timeline = false;
    for (uint32_t id = 0; id < whole->sessions.count; id++)
        profile_note_age(part, id, profile_age(whole, id));
    VEC_FOR (run, whole->runs)
        if (!(run->lacks & facts))
            VEC_PUSH(part->runs, *run);

    VEC_SORT(whole->timeline, compare_moments);
    size_t next = 0;
    for (uint32_t i = 0; i < whole->ticks.count; i++) {
        const struct tick *tick = &whole->ticks.items[i];
        bool is_kept = !(whole->runs.items[tick->run].lacks & facts);
        struct batching batching = batching_of(tick->rounds);
        for (; next < whole->timeline.count && whole->timeline.items[next].tick == i; next++) {
            const struct moment *moment = &whole->timeline.items[next];
            struct count count =
                spread(profile_full_count(whole, moment->tally), moment->count, tick->rounds);
            if (is_kept)
                profile_add_count(part, moment->tally, &count, batching.stride);
        }
        if (is_kept)
            profile_add_rounds(part, &batching);
    }
    /* Wakings do not say which run they are of, so a tally that has lost samples loses them too. */
    for (uint32_t id = 0; id < whole->wakings.count; id++) {
        const struct waking *waking = profile_waking(whole, id);
        if (profile_count(part, waking->tally) == profile_count(whole, waking->tally))
            profile_add_waking(part, waking, profile_waking_sum(whole, id));
    }
    return part;
}
