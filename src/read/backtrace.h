/* What the rules of debuggers' dumps share: threads, each with frames that are numbered from 0. */
#pragma once

#include "read/reader.h"

/* Starts a thread's stack. `key` tells a dump's threads apart. */
void backtrace_thread(struct reading *reading, uint64_t key, uint64_t tid, struct span name);
/* The same for a stack that is part of no round. */
void backtrace_begin(struct reading *reading, uint64_t tid, struct span name);
/* The frame in the fields, in which the tools' words for an unknown name stand for none. */
uint32_t backtrace_make_frame(struct reading *reading);
/* Returns false for a frame that belongs to no stack. */
bool backtrace_add_frame(struct reading *reading, uint64_t number, uint32_t frame);

/* Each of these can be a rule's `take`. The first starts a thread whose id is in the fields. */
void backtrace_take_thread(struct reading *reading);
void backtrace_take_frame(struct reading *reading);
/* All threads are about to be shown, so a lone stack counts only if none of them repeats it. */
void backtrace_hold(struct reading *reading);
/* What follows is no part of the last stack. */
void backtrace_end(struct reading *reading);
/* The stack so far is all there is, and it is not whole. */
void backtrace_truncate(struct reading *reading);

void backtrace_finish(struct reading *reading);
