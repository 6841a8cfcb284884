/* Calls the runtimes' inspectors for a round's driver. A process gets one when a stack first has
 * its runtime's code. */
#pragma once

#include "capture/capturer.h"
#include "capture/inspector.h"
#include "sample/settings.h"
#include "sample/stack_interner.h"

struct inspected {
    struct inspection inspection;
    const struct inspector *inspector;
    unsigned resets; /* of the space */
};

struct inspections {
    const struct sample_settings *settings;
    struct capturer *capturer;
    struct stack_interner *interner;
    struct rules *rules;
    VEC(struct inspected) list;
    uint64_t round;
    struct walk shown;
    sample_list tasks;
};

void inspections_deinit(struct inspections *self);
/* Returns the walk to show in place of that one, which lasts until the next call. */
const struct walk *inspections_read_thread(struct inspections *self, struct process *process,
                                           const struct capture *capture, const struct walk *walk);
/* Leaves the samples to show in `round`, whose own are `samples`. */
void inspections_end_round(struct inspections *self, struct sample *samples,
                           struct sample_round *round);
