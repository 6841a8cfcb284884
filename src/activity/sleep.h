/* Tells in what way a thread sleeps, from the best evidence that its source has. */
#pragma once

#include "profile/profile.h"

typedef VEC(const char *) frame_names;

struct sleep {
    const char *
        kind; /* one of those in activity_rules.h, such as "(condition)"; NULL if the thread runs */
    size_t frames; /* how many of the innermost frames are the C library's part in it */
};

/* `names` are the short names of the stack's functions, innermost first. */
struct sleep sleep_identify(const struct profile *profile, const struct context *context,
                            const frame_names *names);
/* Reduces the name of a thing waited for to what its activity depends on, so that many share it. */
const char *sleep_gist_of_object(uint32_t kind, const char *name);
/* Whether a thread with that innermost function is most likely asleep. */
bool sleep_is_named_by(const char *name);
