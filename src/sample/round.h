/*
 * The driver of a round. It takes captures from a capturer, has each unwound, and asks for another
 * where the walk is incomplete; nothing else retries. What results is one sample a thread, and the
 * round goes to a sink as a whole, once the holders of its locks are known.
 */
#pragma once

#include "capture/capturer.h"
#include "sample/inspections.h"
#include "sample/resolve.h"
#include "sample/settings.h"
#include "sample/stack_interner.h"
#include "sample/wakings.h"
#include "wait/classify.h"
#include "wait/evidence.h"
#include "wait/lock_holders.h"

/* How often a thread may be captured in one round, before its last walk is taken as it is. */
enum { MOST_ATTEMPTS = 6 };

struct carried_sample {
    struct thread_history *history;
    uint32_t wait; /* with no holder */
};

struct round_driver {
    const struct sample_settings *settings;
    struct capturer *capturer;
    struct sample_sink *sink;
    struct resolver resolver;
    struct stack_interner interner;
    struct wait_classifier classifier;
    struct lock_holders holders;
    struct evidence evidence;
    struct wakings wakings;
    struct inspections inspections;
    struct thread_map histories; /* a struct thread_history for each */
    struct thread_map processes; /* those that have had a sample */

    uint64_t number; /* of the present round, from 1 */
    bool is_open;    /* it has begun, and has not gone to the sink */
    struct sample_round round;
    VEC(struct thread_history *) to_carry; /* from this round on */
    VEC(struct sample) samples; /* those that are carried on from earlier rounds come first */
    VEC(struct carried_sample) carried; /* one for each of those */
    VEC(struct sleep_record *) sleeps;  /* one for each of those */
    VEC(struct thread_delays) delays;
};

/* All four are borrowed. The samples' ids will be those of the dictionary. */
void round_driver_init(struct round_driver *driver, const struct sample_settings *settings,
                       struct capturer *capturer, struct profile *dictionary,
                       struct sample_sink *sink);
void round_driver_deinit(struct round_driver *driver);

void round_begin(struct round_driver *driver, bool is_last);
/* Makes samples for as long as the capturer has captures. */
void round_collect(struct round_driver *driver);
void round_finish(struct round_driver *driver);
/* Gives the sink the last round once more, for a tick that was dropped after it. */
void round_repeat(struct round_driver *driver);
/* For another thread, when the one in round_collect() is stuck: ends the round with what it has. */
void round_abandon(struct round_driver *driver);
