/*
 * A snapshot copies every thread of the targets as it was at about one instant, and stops none.
 *
 *     arm the hooks          a thread that leaves its CPU is now copied, and a wake-up noted
 *     run the iterator       it lists each thread, and copies those off a CPU that have moved
 *     interrupt each CPU     that copies the thread on it, and disarms the hooks there
 *
 * A thread's last copy counts. To look first, and interrupt only where a thread was seen, would
 * miss short bursts of work: they are over by then. So every CPU that a target may use is
 * interrupted.
 *
 * The kernel copies whole pages into shared memory, and knows nothing of what is in them. It
 * guesses where a stack ends, and follows the one chain of pointers that leads to a session. Any
 * other page must have been requested: a library's build id, a contended lock, or a second stack
 * that an earlier copy lacked. A thread whose copy lacks a page is copied again by itself.
 *
 * A sleeper that has not moved is *carried*: it has no turn until the hooks say that it has. Where
 * few threads are not, the iterator visits only those. It visits all after a birth, a death or a
 * lost event, and once a second as a check.
 */
#pragma once

#include "capture/bpf/page_requests.h"
#include "capture/capturer.h"
#include "util/thread_map.h"

#include <sched.h>

/* What is known of a thread. */
struct snapshot_thread {
    uint64_t snapshot; /* the number of the last that it was in */
    struct thread_status seen;
    bool is_carried;
    const struct record *record;  /* its copy from that snapshot, or NULL */
    struct page_request *request; /* or NULL */
    struct delays *delays;        /* those that have been handed over; or NULL */
};

struct snapshot_process {
    uint64_t snapshot;
    int watch;
    struct sent_request sent;
};

struct snapshot {
    struct bpf_module bpf;
    const struct capture_settings *settings;
    uint64_t number;
    struct thread_map threads,
        processes;                   /* a struct snapshot_thread or snapshot_process for each */
    pid_list tids_with_memory, pids; /* those that have something to release */
    cpu_set_t cpus;                  /* that the targets may use */
    struct text statuses;
    VEC(struct snapshot_thread *) visited; /* all but the carried */
    size_t carried;
    const struct snapshot_thread
        *checked;               /* one of those, which is visited all the same; or NULL */
    pid_list *moved;            /* gets those that are carried no longer */
    bool is_whole, needs_whole; /* the iterator has visited all threads; it is to next time */
    bool finds_only_leaders;    /* when it is given a thread's id, as before Linux 6.1.115 */
    uint64_t moves_read;
    int64_t whole_time;
    VEC(struct thread_id) newcomers;    /* those that were not in the snapshot before */
    VEC(struct thread_delays) delays;   /* since the snapshot before */
    VEC(const struct record *) wakings; /* the same */
};

/* Returns NULL, with the cause, if BPF cannot be had. */
struct snapshot *snapshot_create(const struct capture_settings *settings, pid_list *moved,
                                 struct error *error);
void snapshot_destroy(struct snapshot *snapshot);

/* Call this for each process, and then snapshot_take(). */
void snapshot_include(struct snapshot *snapshot, struct process *process);
void snapshot_take(struct snapshot *snapshot);
/* Copies one thread anew, whether or not it has moved. The copy lasts until the next such call. */
void snapshot_retake(struct snapshot *snapshot, struct process *process, pid_t tid);

void snapshot_set_carried(struct snapshot *snapshot, struct snapshot_thread *thread,
                          bool is_carried);
void snapshot_carry_none(struct snapshot *snapshot);

/* These return NULL unless it was in the last snapshot. */
struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid);
const struct snapshot_process *snapshot_find_process(const struct snapshot *snapshot, pid_t pid);
/* Has these pages copied with the thread's stack from now on. */
void snapshot_request_pages(struct snapshot *snapshot, struct snapshot_thread *thread,
                            const struct page_request *request);
