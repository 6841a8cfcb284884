/* A list of those who hold, or may hold, a database server's lock; and the round that it is of. */
#pragma once

#include "capture/capturer.h"

struct blocker {
    struct holder holder;
    int64_t rank; /* the likelier to blame, the lower */
};
typedef VEC(struct blocker) blocker_list;

struct server_round {
    struct capturer *capturer;
    struct profile *dictionary;
    struct sample *samples;
    size_t count;
    int64_t time; /* in microseconds since 1970, or 0 */
};

static inline const struct object *sample_object(const struct profile *dictionary,
                                                 const struct sample *sample)
{
    return &profile_wait(dictionary, sample->context.wait)->object;
}

/* A holder as its sample shows it. */
struct holder holder_of_sample(const struct profile *dictionary, const struct sample *sample,
                               enum holder_role role);
/* Returns a wait for the object, with the first of the blockers, which it sorts. */
uint32_t blockers_make_wait(struct profile *dictionary, struct object object,
                            blocker_list *blockers);
