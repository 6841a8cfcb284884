/* A turn is one thread's place in the queue of a round, up to the capture that it yields. */
#pragma once

#include "capture/live/thread_list.h"
#include "capture/stack_copier.h"

/*
 * What a thread was first seen to do in a turn. That decides its state, since a later look depends
 * on what became of the earlier ones.
 */
struct first_look {
    bool is_taken;
    enum thread_state state; /* STATE_UNKNOWN is a sleep of some kind */
    struct system_call call;
    unsigned generation; /* of the space that the call's PC is in */
};

struct turn {
    struct thread *thread;
    uint64_t round;
    struct capture_request request;
    bool is_repeat;                          /* the thread has had one in this round */
    const struct capture_settings *settings; /* from when the turn is taken */
    int64_t woke;                            /* when pmp did, for the newest round then */
    struct first_look first;
    struct capture *capture; /* NULL until the thread has been read, and if it is not wanted */
    int32_t owners[MOST_CONTENDED_LOCKS]; /* whom the locks in the capture's `held` named */
    int refusal; /* the negative errno with which the kernel refused to stop it, or 0 */
    bool missed; /* it was asked to stop, or for a sample, in vain */
};
typedef VEC(struct turn) turn_list;

/* A copier that reads through the thread itself, as any other may have exited. */
struct stack_copier turn_copier(const struct turn *turn, unsigned char *buffer);
/* Reads its session, and who holds the contended locks. */
void turn_read_beside_stack(struct turn *turn);
/* Once the registers are known: copies the stack, and does that too. */
void turn_copy_stack(struct turn *turn, const struct stack_copier *copier);
/* At the tick: reads what turn_tell_queueing() compares with. One thread's stop gives another its
 * CPU, so this comes before any stop. */
void turn_prepare_queueing(struct thread *thread);
/* Once it has been on a CPU, at that time: tells whether it had one when it was first seen. */
void turn_tell_queueing(struct turn *turn, int64_t arrived);
/* Once the thread is free again: makes the capture whole. */
void turn_keep_stack(struct turn *turn);
