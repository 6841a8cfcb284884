/*
 * Follows a wait past the edge of its process: to a socket's peer, a pipe's reader, a file lock's
 * owner, or a child. That costs reads of /proc, so it is done only for a wait that lasts. A process
 * that is no target is named, and never sampled.
 */
#pragma once

#include "profile/sample.h"
#include "target/peers.h"
#include "target/sockets.h"
#include "target/target.h"
#include "target/task.h"

struct outside {
    struct profile *dictionary;
    struct sockets sockets;
    struct descriptor_index descriptors;
};
void outside_deinit(struct outside *outside);

/* Where a thread slept when its stack was copied. */
struct sleep_record {
    const struct target *target; /* valid in the round of its last sample */
    struct system_call call;     /* NO_SYSTEM_CALL if it did not */
    struct task_counters counters;
    int64_t time;
    bool is_bare_futex; /* it is none of the C library's */
    /* What outside_follow() has made of that, and when it is to look again. */
    struct wait wait;
    int64_t due;
};

/* Replaces the record's `wait`, which begins as the sample's own. */
void outside_follow(struct outside *outside, const struct sample *sample,
                    struct sleep_record *record);
/* Gives the wait the process at a socket's other end as its holder, if that is on this host. */
void outside_name_peer(struct outside *outside, const struct socket_state *socket,
                       struct wait *wait);
