/*
 * Runs rounds on the clock. They run in a thread of their own, which can be replaced, while the
 * caller's thread minds signals, shows progress, and sees to it that nothing hangs.
 */
#pragma once

#include "sample/ledger.h"

struct progress {
    uint64_t rounds, samples;
    int64_t elapsed;
};

/* Returns NULL, having said why, if there is nothing to sample. Call interrupt_catch() first. */
struct sampler *sampler_create(const struct sample_settings *settings);
void sampler_destroy(struct sampler *sampler);

/*
 * Returns when the rounds or the time are up, the targets have ended, or a signal says so. `show`
 * may be NULL. False means that a round got stuck in the kernel: what was taken is good, but the
 * sampler must not be destroyed, and the caller is now in another process; see escape.h.
 */
bool sampler_run(struct sampler *sampler, void (*show)(void *arg, const struct progress *progress),
                 void *arg);

/* Whether any process was left at the end of the last round. If so, it can run again. */
bool sampler_has_targets(const struct sampler *sampler);

/* What was taken, with frames that are not named yet. It belongs to the sampler. */
struct ledger *sampler_ledger(struct sampler *sampler);
