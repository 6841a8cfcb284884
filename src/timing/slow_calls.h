/* Makes a profile of the stacks that the kernel has copied as slow calls ended: a sample a call. */
#pragma once

#include "capture/bpf/page_requests.h"
#include "capture/process_set.h"
#include "sample/profile_sink.h"
#include "sample/program.h"
#include "sample/round.h"
#include "timing/timer.h"

struct slow_calls {
    struct capturer capturer;
    const struct timer *timer;
    struct process_set *processes;
    const struct sample_settings *settings;
    struct profile_sink sink;
    struct round_driver driver;
    struct program program;
    struct intern sent;          /* a struct sent_request for each process */
    struct intern noted;         /* a struct noted_session for each thread */
    unsigned char *buffer;       /* for a copy */
    const struct record *record; /* of the round that is under way, until it is handed over */
};

void slow_calls_init(struct slow_calls *slow, const struct timer *timer,
                     struct process_set *processes, const struct sample_settings *settings);
void slow_calls_deinit(struct slow_calls *slow);

/* Tells the kernel what to copy of a process besides a stack. Call it for each, now and then. */
void slow_calls_include(struct slow_calls *slow, struct process *process);
/* For a process that has ended. */
void slow_calls_exclude(struct slow_calls *slow, pid_t pid);
/* Takes in the copies that were made since the last call. */
void slow_calls_collect(struct slow_calls *slow);
/* Returns a new profile of one run, with names; or NULL if there are no samples. */
struct profile *slow_calls_make_run(struct slow_calls *slow);
