/*
 * A perf event on one thread. Once it is armed, and the thread has run for a few microseconds, a
 * timer's interrupt copies its user registers and up to 64 KiB of its stack. No system call can
 * notice that.
 */
#pragma once

#include "arch/cpu.h"
#include "unwind/stack_copy.h"

#include <sys/types.h>

/* For how long a thread runs until it is copied. The kernel takes no less. */
enum { PERF_PERIOD = 10000, PERF_SAMPLE_BYTES = 64 << 10 };

struct perf_event {
    int fd;
    struct perf_event_mmap_page *ring; /* NULL unless it is open */
    bool is_armed;
};

struct perf_sample {
    int64_t time; /* on the monotonic clock */
    bool is_in_kernel;
    struct registers registers;
    struct stack_part stack; /* from SP on */
};

/* 0 if such events are permitted, or a negative errno. It opens none, and so is quick. */
int perf_event_check(bool with_kernel);
/* Returns 0 or a negative errno. The first on a host takes over 10 ms. */
int perf_event_open_on(struct perf_event *event, pid_t tid, bool with_kernel);
void perf_event_close(struct perf_event *event);

/* Asks for one sample, unless one is still to come. */
void perf_event_arm(struct perf_event *event);
/* Returns false if no sample has come. Its stack then lies in `buffer`, of PERF_SAMPLE_BYTES. */
bool perf_event_take(struct perf_event *event, unsigned char *buffer, struct perf_sample *sample);
