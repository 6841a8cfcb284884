/* Time as nanoseconds on the monotonic clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* Unlike the others, this is the time of day: microseconds since 1970. */
static inline int64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME) / MICROSECOND;
}

static inline struct timespec clock_span(int64_t span)
{
    return (struct timespec){.tv_sec = span / SECOND, .tv_nsec = span % SECOND};
}

static inline void clock_sleep(int64_t span)
{
    struct timespec wait = clock_span(span);
    nanosleep(&wait, NULL);
}
