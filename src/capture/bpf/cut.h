/*
 * A cut copies every thread of the targets as it was at about one instant, and stops none.
 *
 *     arm the hooks          a thread that leaves its CPU is now copied, and a wake-up noted
 *     run the iterator       it sights each thread, and copies those off a CPU that have moved
 *     interrupt each CPU     that copies the thread on it, and disarms the hooks there
 *
 * A thread's last copy counts. To look first, and interrupt only where a thread was seen, would
 * miss short bursts of work: they are over by then. So every CPU that a target may use is
 * interrupted.
 */
#pragma once

#include "capture/bpf/wishes.h"
#include "capture/capturer.h"
#include "util/thread_map.h"

#include <sched.h>

/* What is known of a thread. */
struct cut_thread {
    uint64_t cut; /* the number of the last that it was in */
    struct sighting seen;
    const struct record *record; /* its copy from that cut, or NULL */
    struct wishes *wishes;       /* or NULL */
    struct delays *delays;       /* those that have been handed over; or NULL */
};

struct cut_process {
    uint64_t cut;
    int watch;
    struct wished wished;
};

struct cut {
    struct bpf_side side;
    const struct capture_settings *settings;
    uint64_t number;
    struct thread_map threads, processes; /* a struct cut_thread or cut_process for each */
    pid_list tids_with_memory, pids;      /* those that have something to release */
    cpu_set_t cpus;                       /* that the targets may use */
    struct text sightings;
    VEC(struct thread_id) newcomers;    /* those that were not in the cut before */
    VEC(struct thread_delays) delays;   /* since the cut before */
    VEC(const struct record *) wakings; /* the same */
};

/* Returns NULL, with the cause, if BPF cannot be had. */
struct cut *cut_create(const struct capture_settings *settings, struct error *error);
/* Does the slow part of the next cut_create(), with the same settings, now. */
void cut_load_ahead(const struct capture_settings *settings);
void cut_destroy(struct cut *cut);

/* Call this for each process, and then cut_take(). */
void cut_include(struct cut *cut, struct process *process);
void cut_take(struct cut *cut);
/* Copies one thread anew, whether or not it has moved. The copy lasts until the next such call. */
void cut_retake(struct cut *cut, struct process *process, pid_t tid);

/* These return NULL unless it was in the last cut. */
struct cut_thread *cut_find_thread(const struct cut *cut, pid_t tid);
const struct cut_process *cut_find_process(const struct cut *cut, pid_t pid);
/* Has these pages copied with the thread's stack from now on. */
void cut_wish(struct cut *cut, struct cut_thread *thread, const struct wishes *wishes);
