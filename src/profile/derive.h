/* Makes one profile from another. Naming, views and adding up are all done this way. */
#pragma once

#include "profile/profile.h"

/* All zeros is a plain copy. Names that a process chose are cleaned on the way. */
struct derivation {
    /* Appends what frame `id` of `from` becomes in `to`. Called at most once for each frame. */
    void (*map_frame)(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped);
    /* May change a context and stack, which are in terms of `to`; false drops them. */
    bool (*edit_stack)(void *arg, struct profile *to, struct context *context, frame_list *stack);
    void *arg;
    uint64_t holder_depth; /* if not 0, a holder or a waker keeps only this many innermost frames */
    /* May change a tally's wait, which is still in terms of `from`. */
    void (*edit_wait)(void *arg, const struct tally *tally, struct wait *wait);
    /* May take frames out of any stack, a holder's too, as soon as they are mapped. */
    void (*thin_stack)(void *arg, const struct profile *to, frame_list *stack);
    const struct verdict *verdicts; /* if not NULL: for each tally of `from`, its new activity */
};

/* Adds `from` to `to`, as later rounds. Stacks that have become equal are merged. */
void profile_absorb(struct profile *to, const struct profile *from, const struct derivation *how);
/* The same, into a new profile. */
struct profile *profile_derive(const struct profile *from, const struct derivation *how);

/* These copy one thing as it is. */
uint32_t derive_frame(const struct profile *from, uint32_t id, struct profile *to);
struct frame derive_frame_value(const struct profile *from, struct frame frame, struct profile *to);
struct run derive_run(const struct profile *from, struct run run, struct profile *to);
struct incident derive_incident(const struct profile *from, struct incident incident,
                                struct profile *to);
