/* Works out what a sleeping thread waits for, from its system call and its process's memory. */
#pragma once

#include "sample/ledger.h"

/* Reads what holds only while the thread sleeps on: the file behind its descriptor. */
void waits_inspect(struct capture *capture);
/* Returns a wait with no holder. `call` is the system call, if that went on as restart_syscall. */
uint32_t waits_identify(struct ledger *ledger, const struct capture *capture,
                        const struct walk *walk, long call);
