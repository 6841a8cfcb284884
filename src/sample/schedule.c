#include "sample/schedule.h"

#include <stdlib.h>

void schedule_init(struct schedule *schedule, const struct sample_settings *settings, int64_t now)
{
    *schedule = (struct schedule){.settings = settings, .start = now};
    memcpy(schedule->random, &now, sizeof(schedule->random));
}

int64_t schedule_deadline(const struct schedule *schedule)
{
    int64_t duration = schedule->settings->duration;
    return duration ? schedule->start + duration : SCHEDULE_OVER;
}

int64_t schedule_next(struct schedule *schedule, int64_t now)
{
    int64_t interval = schedule->settings->interval, deadline = schedule_deadline(schedule);
    if (schedule->tick == 0)
        return now;
    if (!interval)
        return now < deadline ? now : SCHEDULE_OVER;

    uint64_t current = (uint64_t)((MIN(now, deadline) - schedule->start) / interval);
    if (current > schedule->tick) {
        schedule->dropped += current - schedule->tick;
        schedule->tick = current;
        schedule->due = 0;
    }
    if (!schedule->due) {
        schedule->due = schedule->start + (int64_t)schedule->tick * interval;
        if (!schedule->settings->no_jitter)
            schedule->due += (int64_t)(erand48(schedule->random) * (double)interval);
    }
    return MAX(schedule->due, now) < deadline ? schedule->due : SCHEDULE_OVER;
}

void schedule_take(struct schedule *schedule)
{
    schedule->tick++;
    schedule->due = 0;
}
