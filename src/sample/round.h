/*
 * One round takes one sample of each thread. look.c decides how a thread is to be read, and reads
 * it; settle.c walks the copy, and counts it or asks for another; round.c drives both.
 */
#pragma once

#include "sample/ledger.h"
#include "sample/roster.h"
#include "sample/tracer.h"

/* How often a thread may be read in one round, before it is counted with what there is. */
enum { MOST_ATTEMPTS = 6 };

struct round {
    const struct sample_settings *settings;
    struct roster roster;
    struct ledger ledger;
    struct rules rules;
    struct walk walk;
    struct tracer tracer;
    unsigned char *buffer;

    bool open, is_last, warned_of_refusal;
    uint64_t number, samples_before;
    int64_t began, began_by_wall, looked_at;
    int64_t watching; /* the time spent on threads that may be in a transfer */
    VEC(struct thread *) queue;
    size_t next;
    capture_list captures; /* to be walked once no thread is being stopped */
    size_t captured_bytes;
};

/* Returns false, having said why, if there is nothing to sample. Needs round_deinit() anyway. */
bool round_init(struct round *round, const struct sample_settings *settings,
                struct catalog *catalog);
void round_deinit(struct round *round);

/* Returns false if the calling thread must exit. A new one then calls again, to go on. */
bool round_run(struct round *round);

/* For another thread, when the calling one is stuck: closes the round with what it has. */
void round_abandon(struct round *round);

/* Counts the thread, or leaves a capture of it in `captures` or with the tracer. */
void look_at(struct round *round, struct thread *thread);
/* Counts the capture, or puts its thread back in the queue. */
void settle(struct round *round, struct capture *capture);
/* Puts a thread back in the queue, unless it has had its attempts. */
bool round_retry(struct round *round, struct thread *thread);
/* Counts a thread whose stack is not known under a label. */
void round_count_unread(struct round *round, struct thread *thread, enum thread_state state,
                        const char *label);
