/* Takes a thread's turn from a snapshot, which needs no stop and nothing from /proc. */
#pragma once

#include "capture/bpf/snapshot.h"
#include "capture/ptrace/turn.h"

/* Returns false if the thread must be read through /proc: it has ended, or it sleeps on a stack
 * that is too large. */
bool snapshot_reader_take_turn(struct snapshot *snapshot, struct turn *turn, unsigned char *buffer);

/* `thread` is the waker, or NULL if the record has none or that has gone. */
struct waking_capture snapshot_reader_read_waking(struct snapshot *snapshot,
                                                  const struct record *record,
                                                  struct thread *thread, unsigned char *buffer);
