/*
 * The round of the ptrace capture. It reads sleepers through /proc, and stops the threads that the
 * stop policy names. With perf events, a sample takes the place of each stop. Another capture can
 * also hand it the few threads that it cannot read itself.
 *
 * Each thread has a turn in a queue. A turn ends at once in a capture, or it asks the thread to
 * stop, and other turns are taken while that thread is on its way. The driver gets a capture only
 * while no stop is pending, because a walk can open files, and a stopped thread must not wait for
 * that.
 *
 * A thread can stop only when it gets a CPU, and on an overloaded host that takes longer than the
 * interval. Later rounds are then read at their ticks all the same, and wait in the backlog. The
 * pending thread has not moved meanwhile, so its one capture serves all those rounds. The driver
 * still sees one round after another. If there is no lull for LONGEST_BACKLOG, ticks are dropped
 * until it has caught up.
 */
#pragma once

#include "capture/live/thread_set.h"
#include "capture/ptrace/backlog.h"
#include "capture/ptrace/thread_reader.h"

struct ptrace_round {
    struct capturer *capturer;
    const struct capture_settings *settings;
    struct thread_set *threads;
    struct thread_reader reader;
    struct tracer tracer;
    bool warned_of_refusal;
    long cpus;             /* how many the host has, or 0 until that is needed */
    uint64_t queued_round; /* the last round in which a thread waited for a CPU */

    struct backlog backlog;
    int64_t began;        /* when the newest round did */
    int64_t alarm;        /* see live_capturer_set_alarm() */
    int64_t behind_since; /* when the first of the rounds that were read ahead began, or 0 */
    turn_list queue;      /* of all open rounds */
    size_t next_turn;
    const struct thread_list *last_list; /* of the turn before; only for comparing */
};

void ptrace_round_init(struct ptrace_round *self, struct capturer *capturer,
                       const struct capture_settings *settings, struct thread_set *threads);
void ptrace_round_deinit(struct ptrace_round *self);

/* Opens a round, and brings the processes and threads up to date for it. No thread has a turn. */
struct open_round *ptrace_round_open_empty(struct ptrace_round *self, bool is_last);
/* The same, and gives every thread a turn. */
void ptrace_round_open(struct ptrace_round *self, bool is_last);
void ptrace_round_add(struct ptrace_round *self, struct turn turn);
/* See `next` in struct capturer_ops. It closes the oldest round once that has no turn left. */
struct capture *ptrace_round_next(struct ptrace_round *self);
/* Learns from the feedback. If the thread is to be captured again, it returns true and that turn.
 */
bool ptrace_round_take_feedback(struct ptrace_round *self, const struct capture *capture,
                                const struct capture_feedback *feedback, struct turn *turn);
