/* What gdb's and eu-stack's dumps share: threads, each with frames that are numbered from 0. */
#pragma once

#include "read/reader.h"

/* `key` tells a dump's threads apart. */
void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name);
/* Returns false for a frame that belongs to no stack. */
bool backtrace_frame(struct reading *reading, uint64_t number, uint32_t frame);
/* The stack so far is all there is, and it is not whole. */
void backtrace_cut(struct reading *reading);
char *backtrace_finish(struct reading *reading);
