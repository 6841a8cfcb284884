#include "servers/blockers.h"

#include <stdlib.h>

static int compare_blockers(const void *left, const void *right)
{
    const struct blocker *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank)
                              : COMPARE(a->holder.session, b->holder.session);
}

uint32_t blockers_make_wait(struct profile *dictionary, struct object object,
                            blocker_list *blockers)
{
    VEC_SORT(*blockers, compare_blockers);
    struct wait wait = {.holder.node = NO_NODE};
    for (size_t i = MIN(blockers->count, MOST_HOLDERS); i-- > 0;) {
        wait.holder = blockers->items[i].holder;
        if (i)
            wait.more = profile_add_wait(dictionary, &wait);
    }
    wait.object = object;
    return profile_add_wait(dictionary, &wait);
}
