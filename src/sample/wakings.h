/*
 * Matches the end of each sampled sleep with the sleeper's last sample, and follows chains of
 * threads that woke each other. The wakers are unwound at a round's start. The matching waits for
 * the round's end, as only a sleeper's next sample tells whether a timeout has really ended its
 * wait.
 */
#pragma once

#include "capture/capturer.h"
#include "sample/resolve.h"
#include "sample/stack_interner.h"
#include "util/thread_map.h"

/* A struct waking_capture whose waker has been unwound, and that has yet to be matched. */
struct pending_waking {
    pid_t sleeper;
    int64_t began, ended; /* the sleep */
    bool began_earlier;
    bool is_deferred; /* it has been left over from the round before */
    struct waker waker;
};

struct wakings {
    struct thread_map sleepers; /* a struct sleeper for each thread */
    VEC(struct pending_waking) pending;
    VEC(struct ended_wait) ended; /* the result of the last wakings_match() */
};

void wakings_init(struct wakings *wakings);
void wakings_deinit(struct wakings *wakings);

/* Takes and unwinds the capturer's wakings. Call it right after begin_round(). */
void wakings_collect(struct wakings *wakings, struct capturer *capturer, struct resolver *resolver,
                     struct stack_interner *interner, enum statement_detail statements);
/* Call it in every round, with the samples as they go to the sink. */
void wakings_match(struct wakings *wakings, const struct profile *dictionary,
                   const struct sample *samples, size_t count);
