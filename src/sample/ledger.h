/* Enters walked stacks and their samples into the profile. */
#pragma once

#include "sample/process.h"
#include "symbol/sites.h"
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
    VEC(struct ledger_step) last; /* the previous stack, with which the next shares a root */
};

void ledger_init(struct ledger *ledger, const struct sample_settings *settings);
void ledger_deinit(struct ledger *ledger);

/* These return a node. */
uint32_t ledger_stack(struct ledger *ledger, struct space *space, const struct walk *walk);
uint32_t ledger_label(struct ledger *ledger, const char *label);

/* `call` may be TASK_NO_CALL, or LEDGER_UNKNOWN_CALL. */
#define LEDGER_UNKNOWN_CALL (-2)
uint32_t ledger_tally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                      long call, uint32_t node);
/* The same stack and call as that tally, with the thread's present name and this state. */
uint32_t ledger_retally(struct ledger *ledger, const struct thread *thread, enum thread_state state,
                        uint32_t tally);
void ledger_count(struct ledger *ledger, struct thread *thread, uint32_t tally,
                  enum sample_source source, bool truncated);
