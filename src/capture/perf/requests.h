/*
 * Has perf events copy running threads. It takes the tracer's place in a round: a turn goes in, and
 * comes back once its thread has had a CPU. A thread that falls asleep first comes back as missed,
 * and is then read as a sleeper.
 *
 * The interrupt copies only the stack. The session and the holders of locks are read before it and
 * after it, and count as far as the two readings agree.
 */
#pragma once

#include "capture/ptrace/turn.h"
#include "util/error.h"

struct perf_request {
    struct turn turn;
    int64_t asked_at, next_look;
    uint64_t run_time; /* the thread's, at the first look since it was asked; or 0 */
    unsigned retakes;
};

struct perf_requests {
    bool with_kernel;
    int first_error;       /* with which an event was refused, or 0 */
    struct perf_event own; /* while it is open, others open quickly */
    VEC(struct perf_request) pending;
    unsigned char *sample_bytes;
};

/* Fails if perf events cannot be had. Without `needs_kernel`, those that see only user mode will
 * do. */
bool perf_requests_init(struct perf_requests *self, bool needs_kernel, struct error *error);
void perf_requests_deinit(struct perf_requests *self);

/* Returns true the first time, when it can take long. */
bool perf_requests_warm_up(struct perf_requests *self);
/* Returns false if the thread can have no event. */
bool perf_requests_prepare(struct perf_requests *self, struct thread *thread);
void perf_requests_ask(struct perf_requests *self, const struct turn *turn);
/* Moves the turns that are over to `done`. The buffer is from stack_buffer_create(). */
void perf_requests_poll(struct perf_requests *self, unsigned char *buffer, turn_list *done);
/* Sleeps until it is worth polling again, but at most until that time. */
void perf_requests_wait(const struct perf_requests *self, int64_t until);
