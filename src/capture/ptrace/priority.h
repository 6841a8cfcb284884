/*
 * A stopped thread stands still for as long as pmp waits for a CPU. These keep that wait short on a
 * busy host. They act on the calling thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct priority {
    int policy; /* as the user set it */
    bool may_raise, raised;
};

/* Asks for short time slices, with which a thread that wakes is served first (Linux 6.12). */
void priority_init(struct priority *priority);
/* Goes to the lowest real-time priority and back, if that is permitted. */
void priority_raise(struct priority *priority, bool raise);
