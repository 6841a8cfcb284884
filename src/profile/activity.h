/* What a thread is doing, in the terms of somebody who wants to know why a server is slow. */
#pragma once

#include <stdbool.h>

/* Stores hold these numbers. */
enum activity {
    ACTIVITY_UNKNOWN, /* nobody has asked yet */
    ACTIVITY_CPU,
    ACTIVITY_QUEUED,  /* for a CPU */
    ACTIVITY_RUNNING, /* one of those two */
    ACTIVITY_LOCK,
    ACTIVITY_DISK,
    ACTIVITY_NETWORK,
    ACTIVITY_WAIT, /* any other */
    ACTIVITY_IDLE,
};
enum { ACTIVITY_COUNT = ACTIVITY_IDLE + 1 };
extern const char *const activity_names[ACTIVITY_COUNT];

static inline bool activity_is_running(unsigned activity)
{
    return activity >= ACTIVITY_CPU && activity <= ACTIVITY_RUNNING;
}

/* A bit for each activity that this one selects: "running" covers "cpu" and "queued". */
static inline unsigned activity_bits(enum activity activity)
{
    return 1U << activity |
           (activity == ACTIVITY_RUNNING ? 1U << ACTIVITY_CPU | 1U << ACTIVITY_QUEUED : 0);
}

/* What one sample is judged to be doing. */
struct verdict {
    enum activity activity;
    /* What it waits for, as in "a row lock". NULL if that is not known, or is no harm. */
    const char *cause;
    bool is_expected; /* it has no cause, and there is evidence that the thread rests, or was told
                         to wait */
};
