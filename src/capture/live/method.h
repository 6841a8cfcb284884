/* One way to capture live threads. live/capturer.c lists them, and chooses one for a run. */
#pragma once

#include "capture/ptrace/round.h"

/* What all of them share. A method's own state begins with this. */
struct live_capturer {
    struct capturer capturer;
    struct capturer_ops ops;
    const struct live_method *method;
    struct capture_settings settings; /* as they hold for this run */
    struct thread_set threads;
    /* It numbers the rounds, and reads the threads that the method cannot read in its own way. */
    struct ptrace_round ptrace;
};

struct live_method {
    enum capture_choice choice;
    enum capture_kind kind;
    const char *name, *option; /* as it is written, and as --capture has it */
    size_t size;               /* of its state */
    bool reads_ahead;          /* see live_capturer_set_alarm() */
    /* These two can be NULL. The first fails, with the cause, if the method cannot be had here. */
    bool (*init)(struct live_capturer *self, struct error *error);
    void (*deinit)(struct live_capturer *self);
    /* Its round. The lookups of processes and threads are filled in for it. */
    struct capturer_ops ops;
};

extern const struct live_method bpf_method, perf_method, ptrace_method;

static inline struct live_capturer *live_capturer_of(const struct capturer *capturer)
{
    return (struct live_capturer *)capturer;
}
