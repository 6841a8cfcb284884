/* Reads what /proc says of one thread, and acts on what the stop policy makes of that. */
#pragma once

#include "capture/perf/requests.h"
#include "capture/ptrace/stop_policy.h"
#include "capture/ptrace/tracer.h"

struct thread_reader {
    const struct capture_settings *settings;
    struct tracer *tracer;
    struct perf_requests *perf; /* if not NULL, it copies the running threads */
    int64_t waited;             /* in this round, for threads to fall asleep again */
    bool notes_slow_reads;      /* there are several processes, which one must not hold up */
    bool has_free_cpus; /* a thread that is woken now runs at once, and so changes its counters */
};

/*
 * Leaves a capture in the turn, unless the thread is gone or unwanted. If the capture's method is
 * CAPTURE_STOPPED or CAPTURE_IN_FLIGHT, it is still empty, and the caller must give the turn to the
 * tracer or to `perf` at once.
 */
void thread_reader_take_turn(struct thread_reader *reader, struct turn *turn);

/* Does beforehand what a stop needs, so that it can follow the look at once. */
void thread_reader_get_ready(struct thread_reader *reader, struct thread_list *list);

/* Whether the thread of this capture could be stopped for its registers now. */
bool thread_reader_may_get_registers(const struct thread_reader *reader,
                                     const struct thread *thread, const struct capture *capture);
