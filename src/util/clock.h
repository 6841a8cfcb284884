/* Unless it is said to be a wall time, a time is in nanoseconds on the monotonic clock. */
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

/* The CPU time that this thread has used. */
static inline int64_t clock_thread_cpu(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

/* A wall time is in microseconds since 1970, and this is a second of it. */
#define WALL_SECOND (SECOND / MICROSECOND)

static inline int64_t clock_wall(void)
{
    return clock_read(CLOCK_REALTIME) / MICROSECOND;
}

/* The wall time at which the monotonic clock was 0. It changes when the wall clock is set. */
static inline int64_t clock_epoch(void)
{
    return clock_wall() - clock_now() / MICROSECOND;
}

/* A steady time is what the wall clock would show had it not been set since `epoch` was taken. */
static inline int64_t clock_steady(int64_t epoch)
{
    return epoch + clock_now() / MICROSECOND;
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
