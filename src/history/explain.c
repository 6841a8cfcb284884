#include "history/explain.h"

#include "diagnosis/span.h"
#include "profile/derive.h"

#include <stdlib.h>

enum { MOST_EXPLAINED = 24 };
/* A stall that covers this share of the time is what was asked about. */
#define NEARLY_ALL 0.8

void profiles_deinit(profile_list *profiles)
{
    VEC_FOR (profile, *profiles)
        profile_destroy(*profile);
    free(profiles->items);
}

static bool is_among_longest(const struct profile *listing, const struct incident *stall)
{
    size_t longer = 0;
    VEC_FOR (other, listing->incidents)
        longer += other->ended - other->began + (other < stall) > stall->ended - stall->began;
    return longer < MOST_EXPLAINED;
}

static struct profile *read_stall(const struct profile *listing, const struct incident *stall,
                                  const struct input_settings *settings, const struct view *view,
                                  struct error *error)
{
    struct input_settings quiet = *settings;
    quiet.marks_stalls = quiet.verbose = false;
    quiet.likes_timeline = true;
    CLEANUP(source_deinit) struct source source;
    AUTO_PROFILE struct profile *profile =
        source_init_store(&source, profile_string(listing, stall->source), error)
            ? sources_read(&source, 1, &quiet, NULL, error)
            : NULL;
    if (!profile)
        return NULL;
    profile->incidents.count = 0;
    VEC_PUSH(profile->incidents, derive_incident(listing, *stall, profile));
    return view_apply(view, profile, SHAPE_WAITS);
}

bool explain_stalls(const struct profile *listing, const struct input_settings *settings,
                    const struct view *view, bool takes_all, profile_list *stalls,
                    struct error *error)
{
    bool has_part = takes_all;
    VEC_FOR (stall, listing->incidents)
        has_part |= stall->source && span_share_of(listing, stall) < NEARLY_ALL;
    VEC_FOR (stall, listing->incidents) {
        bool is_wanted = has_part && stall->source && !error_is_set(error) &&
                         (takes_all || is_among_longest(listing, stall));
        VEC_PUSH(*stalls, is_wanted ? read_stall(listing, stall, settings, view, error) : NULL);
    }
    return !error_is_set(error);
}
