/* Takes a thread's turn from a cut, which needs no stop and nothing from /proc. */
#pragma once

#include "capture/bpf/cut.h"
#include "capture/live/turn.h"

/*
 * Returns false if the thread must be read the other way: it has ended, or its stack is too large
 * to be copied in an interrupt. With `may_stop` false, such a stack is left short if the thread
 * runs.
 */
bool cut_reader_take_turn(struct cut *cut, struct turn *turn, unsigned char *buffer, bool may_stop);

/* `thread` is the waker, or NULL if the record has none or that has gone. */
struct waking_capture cut_reader_read_waking(struct cut *cut, const struct record *record,
                                             struct thread *thread, unsigned char *buffer);
