/*
 * Samples live processes, by taking a round at each tick of a schedule.
 *
 * The rounds run in a worker thread, for two reasons. First, a thread of the target that enters
 * state D on its way to a stop cannot be detached. The round goes on without it, and it is released
 * when it does stop. If that takes too long, only the exit of its tracer frees it. So the worker
 * exits, and a new one carries on with the same round. Second, a read of the target's memory can
 * block for ever, and some thread must be left to notice that (see watchdog.h).
 *
 * The caller's thread meanwhile handles signals, and lets the caller show progress.
 */
#pragma once

#include "sample/settings.h"
#include "util/error.h"

/* Fails if there is nothing to sample. Call interrupt_catch() first. */
struct sampler *sampler_create(const struct sample_settings *settings, struct error *error);
/*
 * The same in two steps, so that a command can be started between them. The first does the slow
 * part, and changes no signal mask or limit that a command would inherit. The second takes NULL
 * too. It returns the sampler; or if it fails, it destroys that and returns NULL.
 */
struct sampler *sampler_load(const struct sample_settings *settings, struct error *error);
struct sampler *sampler_attach(struct sampler *sampler, struct error *error);
void sampler_destroy(struct sampler *sampler);

struct progress {
    uint64_t rounds, samples;
    int64_t elapsed;
};

/* Either may be NULL. */
struct sampler_hooks {
    /* Called in the caller's thread about ten times a second, while rounds go on. */
    void (*attend)(void *arg, const struct progress *progress);
    /*
     * Called in the worker after each round, with all that has been counted. The stacks have no
     * names yet. If it returns false, the sampler pauses: sampler_run() returns as soon as it can.
     */
    bool (*take_round)(void *arg, const struct profile *profile, struct catalog *catalog);
};

/*
 * Returns when the rounds or the time are up, the targets have ended, or a signal or a hook says
 * so. `hooks` may be NULL. It fails only if the worker cannot be started.
 */
bool sampler_run(struct sampler *sampler, const struct sampler_hooks *hooks, void *arg,
                 struct error *error);

struct sampler_status {
    uint64_t rounds, samples;
    uint64_t samples_of_others; /* of processes whose name is not that of the first; an estimate */
    bool was_paused;            /* by its hook, and for no other reason */
    bool has_targets;           /* some process was left, so it can run again */
    /* A round got stuck in the kernel. The samples are good, but the sampler must not be run or
     * destroyed, and the caller is now in another process; see watchdog.h. */
    bool is_stuck;
};
struct sampler_status sampler_status(const struct sampler *sampler);
/* The name that its runs get, if its settings have it identify the program. */
const char *sampler_program(const struct sampler *sampler);

/* Returns a new profile of one run, with names; or NULL if there are no samples. */
struct profile *sampler_make_run(struct sampler *sampler);
/* Appends the lines of the closing summary of that run. */
void sampler_summarize(const struct sampler *sampler, const struct profile *run, bool with_hints,
                       struct text *lines);
/*
 * Starts over with no samples. It keeps its dictionary of stacks, which makes the next samples
 * cheap, unless that has grown large; it returns whether it dropped it. Each thread is then read
 * anew, and the waits that are under way lose their start. So unless this `is_good_time`, the
 * dictionary may grow three times as large.
 */
bool sampler_clear(struct sampler *sampler, bool is_good_time);
