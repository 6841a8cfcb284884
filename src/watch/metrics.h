/*
 * The counters of `pmp watch --metrics`, and their file in Prometheus's text format. The file may
 * be on the very disk that has stalled, so a thread of its own writes it, and no round waits for
 * that.
 */
#pragma once

#include "util/error.h"
#include "watch/triggers.h"

#include <limits.h>
#include <pthread.h>

struct metric_values {
    char executable[NAME_MAX + 1];
    double by_activity[ACTIVITY_COUNT], by_wait[MOST_WAIT_NAMES]; /* thread-seconds */
    char wait_names[MOST_WAIT_NAMES][LONGEST_WAIT_NAME + 1];
    uint32_t wait_count;
    bool is_stalled;
    uint64_t stalls;
    int64_t last_round; /* by the wall clock; 0 before the first */
};

/* With no path, all of these do nothing. */
struct metrics {
    const char *path;
    pthread_t writer;
    pthread_mutex_t lock; /* over the rest */
    pthread_cond_t wakeup;
    bool is_ending;
    struct metric_values values;
};

/* Tells whether the file can be written, and changes nothing. */
bool metrics_check(const char *path, struct error *error);
bool metrics_start(struct metrics *metrics, const char *path, const char *executable,
                   struct error *error);
/* Counts the triggers' last round, which stands for so many seconds. `stalls` is their number so
 * far. */
void metrics_add_round(struct metrics *metrics, const struct triggers *triggers, double seconds,
                       bool is_stalled, uint64_t stalls);
/* A target that has gone is not stalled. */
void metrics_lose_target(struct metrics *metrics);
/* Writes the file a last time. */
void metrics_finish(struct metrics *metrics);
