/*
 * The loop behind every command that samples live processes. It runs a sampler until the time is
 * up, a signal comes or the target is gone for good, and hands each run to a sink. It alone decides
 * when a run starts and how long it may last, and it finds a target again after a restart. What
 * becomes of the samples is up to the sink:
 *
 *     command          a run ends                    the sink
 *     record, shell    with its rounds or its time   writes it, or keeps it
 *     record --every   in time for the next one      stores it
 *     top              after about a second          draws the last few
 *     watch            when the sink pauses it       keeps it in a ring, and stores the stalls
 */
#pragma once

#include "sample/sampler.h"

enum loop_next {
    LOOP_GO_ON,
    LOOP_TARGET_REPLACED, /* the sampler has processes, but they are another server's */
    LOOP_END,
};

struct loop_sink {
    /* While the loop waits for a run or for its target, it calls `attend` with no progress. */
    struct sampler_hooks hooks;
    /*
     * Called whenever the sampler has stopped; sampler_status() says why. A sink that lets the same
     * sampler go on must clear it now and then.
     */
    enum loop_next (*take_run)(void *arg, struct sampler *sampler, struct error *error);
    void *arg;
};

/* What to do when the last process has gone, if -b could find another. */
enum target_loss {
    LOSS_ENDS_LOOP,
    LOSS_IS_REPORTED, /* try again and again, and say once what the error is */
    LOSS_IS_EXPECTED, /* wait for the name to come back, in silence */
};

struct loop {
    /* Its duration is that of the whole loop at first, and then that of the present run. */
    struct sample_settings *settings;
    /* At most one of these two is set. With neither, there is one run for each target. */
    int64_t every;      /* a run starts this often, with a new sampler */
    int64_t run_length; /* runs of this length follow one another, with the same sampler */
    enum target_loss on_loss;
    struct loop_sink sink;
};

/* Makes signals a request to finish, and gets --debuginfod ready. Call it before any sampling. */
void loop_prepare(const struct sample_settings *settings);

/*
 * Takes over the sampler, and runs it at least once. An error that the sink leaves ends the loop.
 * Returns false if a round got stuck in the kernel. The caller must then save what it has, and
 * call _exit(): see watchdog.h.
 */
bool loop_run(const struct loop *loop, struct sampler *sampler, struct error *error);
