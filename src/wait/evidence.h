/*
 * Looks around the waits that last, for what tells a thread that is held up from one at rest. No
 * list of names is needed for that. What it finds goes into the samples' waits, as holders and as
 * enum wait_evidence, so every later judge of those samples has the same facts.
 */
#pragma once

#include "capture/capturer.h"
#include "util/thread_map.h"
#include "wait/outside.h"

struct evidence {
    struct capturer *capturer;
    struct outside outside;
    struct thread_map processes;   /* a struct process_evidence for each */
    struct process_evidence *last; /* that was looked up in this round, or NULL */
    pid_t last_pid;
    uint64_t round;
};

void evidence_init(struct evidence *evidence, struct capturer *capturer,
                   struct profile *dictionary);
void evidence_deinit(struct evidence *evidence);

/* `records` has one for each sample. The first comes before the holders of locks are found, as
 * their own waits are a part of that; the second comes last. */
void evidence_follow_waits(struct evidence *evidence, struct sample *samples,
                           struct sleep_record *const *records, size_t count);
void evidence_mark_waits(struct evidence *evidence, struct sample *samples,
                         struct sleep_record *const *records, size_t count);
