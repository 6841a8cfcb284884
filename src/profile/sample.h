/*
 * A sample is one thread in one round, as a plain value. Its strings, its stack and its wait are
 * ids in a dictionary: a profile that the sampler adds them to, and that holds each only once.
 */
#pragma once

#include "profile/profile.h"

enum capture_method {
    CAPTURE_UNCHANGED, /* it has not moved since its last capture, whose stack still holds */
    CAPTURE_ASLEEP,    /* its stack was copied as it lay */
    CAPTURE_STOPPED,   /* it was stopped for the copy */
    CAPTURE_IN_FLIGHT, /* the kernel copied it as it ran, or waited for a CPU */
    CAPTURE_UNREAD,    /* its stack is not known, and a label stands for it */
};
enum { CAPTURE_METHODS = CAPTURE_UNREAD + 1 };

/* What the scheduler did with a thread since its sample before, in nanoseconds. */
struct cpu_interval {
    uint64_t span; /* 0 if that is not known */
    uint64_t on_cpu, queued;
    uint64_t slices; /* how often it got a CPU */
};

struct sample {
    struct context context; /* ids, names, state, system call and wait */
    uint32_t stack;         /* a node */
    bool is_truncated;
    enum capture_method method;
    int64_t time;    /* of its capture, on the monotonic clock */
    uint64_t streak; /* for how many rounds in a row it has now waited at this stack, or 1 */
    struct cpu_interval cpu;
    /* What changes too often to be part of the context's session; as in a struct session_copy. */
    struct {
        uint64_t address;
        int64_t began;
    } session;
};

/* What the sample's thread waits for. */
static inline const struct object *sample_object(const struct profile *dictionary,
                                                 const struct sample *sample)
{
    return &profile_wait(dictionary, sample->context.wait)->object;
}

/* The sample's thread as the holder of a lock. */
static inline struct holder holder_of_sample(const struct profile *dictionary,
                                             const struct sample *sample, enum holder_role role)
{
    return (struct holder){.tid = sample->context.tid,
                           .name = sample->context.name,
                           .session = sample->context.session,
                           .role = role,
                           .node = sample->stack,
                           .state = sample->context.state,
                           .syscall = sample->context.syscall,
                           .awaits = *sample_object(dictionary, sample)};
}

/* The end of a wait that was sampled in this round or an earlier one. */
struct ended_wait {
    struct tally sleeper; /* of its last sample */
    struct waking waking; /* with no tally yet */
    struct waking_sum sum;
};

struct thread_delays; /* as a capturer gives them */

struct sample_round {
    int64_t time; /* when it began, in microseconds since 1970 */
    const struct sample *samples;
    size_t count;
    uint64_t new_threads, new_processes; /* those that had no sample before */
    uint32_t connection_limit;           /* of a server, if it was read in this round */
    const struct ended_wait *ended_waits;
    size_t ended_wait_count;
    bool has_single_delays; /* the capturer measures each wait for a CPU, so no means are wanted */
    const struct thread_delays *delays; /* since the round before */
    size_t delay_count;
};

/* Where samples go. */
struct sample_sink {
    /* The samples are borrowed, and a plain copy of them stays good. */
    void (*take_round)(struct sample_sink *sink, const struct sample_round *round);
};
