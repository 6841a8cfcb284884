/* Makes one profile from another. Naming, views and adding up are all done this way. */
#pragma once

#include "profile/profile.h"

/* All zeros is a plain copy. Strings of contexts always pass through text_add_clean(). */
struct derivation {
    /* Appends what frame `id` of `from` becomes in `to`. Called at most once for each frame. */
    void (*map_frame)(void *arg, const struct profile *from, uint32_t id, struct profile *to,
                      frame_list *mapped);
    /* May change a context and stack, which are in terms of `to`; returning false drops them. */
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
/* The same, into a new profile, which it returns. */
struct profile *profile_derive(const struct profile *from, const struct derivation *how);

/* For a caller that picks the tallies and counts them itself. It borrows all three. */
struct deriver *deriver_create(struct profile *to, const struct profile *from,
                               const struct derivation *how);
void deriver_destroy(struct deriver *deriver);
/* Returns the tally's id in `to`, where it gets no samples; or NO_TALLY if it is dropped. */
uint32_t deriver_copy_tally(struct deriver *deriver, uint32_t id);
/* `tally` is the one that the waking belongs to in `to`. */
void deriver_copy_waking(struct deriver *deriver, uint32_t id, uint32_t tally);

/* These copy one thing unchanged, with its strings added to `to`. */
uint32_t derive_frame(const struct profile *from, uint32_t id, struct profile *to);
struct frame derive_frame_value(const struct profile *from, struct frame frame, struct profile *to);
struct run derive_run(const struct profile *from, struct run run, struct profile *to);
struct incident derive_incident(const struct profile *from, struct incident incident,
                                struct profile *to);
