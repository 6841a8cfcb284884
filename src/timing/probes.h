/* The probes that are in the targets. */
#pragma once

#include "capture/process_set.h"
#include "timing/plan.h"
#include "timing/timer.h"

struct probed_process {
    pid_t pid;
    link_list near, far;
    unsigned thread_execs;
    /* From each probe's module and offset to `thread_execs` as it was when that was placed. A probe
     * outlasts an exec from the main thread. */
    struct intern placed;
};

struct probes {
    struct timer *timer;
    /* What a hit costs the target, where the kernel emulates the instruction and where it steps. */
    uint16_t emulated_cost, stepped_cost;
    VEC(struct probed_process) processes;
    link_list spent;     /* those that wait to be closed */
    struct intern files; /* from a module to a struct probe_set of all that was placed in it */
};

/* Measures the costs on pmp itself, as that function. It needs the deinit anyway. */
bool probes_init(struct probes *probes, struct timer *timer, unsigned function,
                 struct error *error);
void probes_deinit(struct probes *probes);

/* Places those that the process lacks, and leaves only them in the plan. */
bool probes_place(struct probes *probes, struct live_process *process, probe_list *plan,
                  struct error *error);
/* After an exec from another thread than the main one: the process lacks all of its probes. */
void probes_note_thread_exec(struct probes *probes, pid_t pid);

/* The first three only choose probes. The last takes those off, all at once. */
void probes_drop_process(struct probes *probes, pid_t pid);
void probes_drop_far(struct probes *probes);
void probes_drop_all(struct probes *probes);
void probes_take_off(struct probes *probes);

/* A child of a fork has its parent's patched code. This restores that in those that are no target.
 */
void probes_sweep(struct probes *probes);
