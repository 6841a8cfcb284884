/*
 * Finds the holders of the locks that threads wait for. A lock can change hands many times in one
 * round. So a stack is given as a holder's only if the lock named that thread while the stack was
 * copied, or names it now and the thread has not run since.
 */
#pragma once

#include "sample/ledger.h"
#include "sample/roster.h"

/* From now on, this lock's holder is read together with each stack of the process. */
void holders_watch(struct process *process, const struct lock *lock);
/* Before a process's first round: looks for locks to watch. */
void holders_scout(struct process *process);
/* At the end of a round: counts the threads that the ledger has held back. */
void holders_settle(struct ledger *ledger, const struct roster *roster);
