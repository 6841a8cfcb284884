/* Enters walked stacks and their samples into the profile. */
#pragma once

#include "sample/process.h"
#include "symbol/sites.h"
#include "target/sockets.h"
#include "unwind/walk.h"

struct ledger_step {
    struct site site;
    uint64_t pc;
    uint32_t parent, node;
};

struct ledger {
    const struct sample_settings *settings;
    struct profile *profile;
    struct sites sites;
    struct cost cost;
    struct run run;
    VEC(struct ledger_step) last; /* the previous stack, with which the next shares a root */
    uint64_t round;               /* unlike the profile's count, it never starts over */
    unsigned program_generation;
    uint64_t strangers_samples; /* of processes that are named otherwise than the run's program */

    VEC(struct thread *) held_back; /* they wait for a lock, whose holder is known only later */
    struct intern globals;          /* the names of locks */
    struct sockets sockets;
};

void ledger_init(struct ledger *ledger, const struct sample_settings *settings);
void ledger_deinit(struct ledger *ledger);

/* These return a node. */
uint32_t ledger_stack(struct ledger *ledger, struct space *space, const struct walk *walk);
uint32_t ledger_label(struct ledger *ledger, const char *label);

/* `call` may be NO_SYSTEM_CALL, or LEDGER_UNKNOWN_CALL. */
#define LEDGER_UNKNOWN_CALL (-2)
uint32_t ledger_tally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                      long call, uint32_t wait, uint32_t node);
/* The same stack and call as that tally, with the thread's present name and this state. */
uint32_t ledger_retally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                        uint32_t tally);
void ledger_count(struct ledger *ledger, struct thread *thread, uint32_t tally,
                  enum sample_source source, bool truncated);
/* Counts a thread that was held back. */
void ledger_enter(struct ledger *ledger, const struct thread *thread, uint32_t tally);
/* Whether the thread has its sample of this round. */
bool ledger_has_sampled(const struct ledger *ledger, const struct thread *thread);
void ledger_note_program(struct ledger *ledger, struct space *space);
void ledger_end_round(struct ledger *ledger, int64_t time);

/* Returns a new profile of all that has been entered, with names, as one run. */
struct profile *ledger_name(struct ledger *ledger);
/* Starts over with no samples, but keeps what makes the next ones cheap. */
void ledger_clear(struct ledger *ledger);
