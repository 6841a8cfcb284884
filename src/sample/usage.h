/* A thread's use of a CPU, and its waits for one, from round to round. */
#pragma once

#include "sample/ledger.h"

/* Call once a round, with the mark as it was read at `now`. */
void usage_note(struct ledger *ledger, struct thread *thread, const struct task_counters *mark,
                int64_t now);
