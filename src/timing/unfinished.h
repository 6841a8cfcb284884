/*
 * The calls that were under way at the end. A frame that the kernel still has open is one of those,
 * or else was left by an exception; and a call that lasted all the time has hit no probe. One round
 * of samples, just before the end, tells both.
 */
#pragma once

#include "sample/sampler.h"
#include "timing/functions.h"
#include "timing/result.h"
#include "timing/timer.h"

struct last_round {
    struct sample_settings settings;
    struct sampler *sampler; /* or NULL */
    int64_t began;           /* on the monotonic clock; 0 if it was not taken */
};

/* The first gets ready, which takes a moment. If either fails, less is known. */
void last_round_init(struct last_round *round, const struct sample_settings *settings);
void last_round_take(struct last_round *round);
void last_round_deinit(struct last_round *round);

/* The timer must be off. */
void unfinished_count(const struct last_round *round, const struct timer *timer,
                      const struct functions *functions, struct timing_result *result);
