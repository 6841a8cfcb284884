/* Makes a wait of those who hold, or may hold, a server's lock. */
#pragma once

#include "profile/sample.h"

struct blocker {
    struct holder holder; /* as from holder_of_sample() */
    int64_t rank;         /* the lowest is listed first */
};
typedef VEC(struct blocker) blocker_list;

/* Sorts the blockers, and returns the id of a wait for the object that has the first of them. */
uint32_t blockers_make_wait(struct profile *dictionary, struct object object,
                            blocker_list *blockers);
