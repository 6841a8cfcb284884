/*
 * Samples live processes: it runs rounds on the clock. They run in a thread of their own, which can
 * be replaced, while the caller's thread minds signals, shows progress, and sees that nothing
 * hangs.
 */
#pragma once

#include "sample/settings.h"
#include "util/error.h"

struct progress {
    uint64_t rounds, samples;
    int64_t elapsed;
};

/* Call this before a command is started, or the first sampler would miss its beginning. */
void sampler_load_ahead(const struct sample_settings *settings);
/* Fails if there is nothing to sample. Call interrupt_catch() first. */
struct sampler *sampler_create(const struct sample_settings *settings, struct error *error);
void sampler_destroy(struct sampler *sampler);

/*
 * Returns when the rounds or the time are up, the targets have ended, or a signal says so. `show`
 * may be NULL. It fails only if it cannot begin.
 */
bool sampler_run(struct sampler *sampler, void (*show)(void *arg, const struct progress *progress),
                 void *arg, struct error *error);

/* Has `observe` called after each round, in the sampling thread, with all that has been counted.
 * Its stacks have no names yet. If it returns false, sampler_run() returns as soon as it can. */
void sampler_observe(struct sampler *sampler,
                     bool (*observe)(void *arg, const struct profile *profile,
                                     struct catalog *catalog),
                     void *arg);

/* What has come of the rounds so far. */
struct sampler_status {
    uint64_t rounds, samples;
    uint64_t
        samples_of_others; /* about how many are of processes that are named unlike the first */
    bool was_paused;       /* by its observer, and for no other reason */
    bool has_targets;      /* some process was left, so it can run again */
    /* A round got stuck in the kernel. What was taken is good, but the sampler must not be run or
     * destroyed, and the caller is now in another process; see watchdog.h. */
    bool is_stuck;
};
struct sampler_status sampler_status(const struct sampler *sampler);

/* Returns a new profile of one run, with names; or NULL if there are no samples. */
struct profile *sampler_make_run(struct sampler *sampler);
/* Appends the lines of the closing summary of that run. */
void sampler_summarize(const struct sampler *sampler, const struct profile *run,
                       struct text *lines);
/* Starts over with no samples, but keeps what makes the next ones cheap. */
void sampler_clear(struct sampler *sampler);
/*
 * After that: forgets the stacks that it has met, if those take much memory. Each thread is then
 * read anew, and the waits that are under way lose their start, so it holds out longer unless it
 * `suits`. Returns whether it did.
 */
bool sampler_shed_dictionary(struct sampler *sampler, bool suits);
