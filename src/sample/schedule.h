/* When rounds fall due. Time is cut into intervals, and each has at most one round. */
#pragma once

#include "sample/settings.h"

#define SCHEDULE_OVER INT64_MAX

struct schedule {
    const struct sample_settings *settings;
    int64_t start;
    uint64_t tick;            /* the interval of the next round */
    int64_t due;              /* its time, or 0 until that is drawn */
    uint64_t dropped;         /* the intervals that had no round */
    unsigned short random[3]; /* the state of the jitter */
};

void schedule_init(struct schedule *schedule, const struct sample_settings *settings, int64_t now);
/* When the run must end, or SCHEDULE_OVER. */
int64_t schedule_deadline(const struct schedule *schedule);
/* The time of the next round, or SCHEDULE_OVER. Intervals that have passed whole are dropped. */
int64_t schedule_next(struct schedule *schedule, int64_t now);
void schedule_take(struct schedule *schedule);
