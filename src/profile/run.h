/* Where samples came from: one run of the sampler, or one dump. What is not known is 0. */
#pragma once

#include "util/alloc.h"

/* Bucket i is under 2^i microseconds, and not under half that. The last has no upper end. */
enum { DELAY_BUCKETS = 24 };
/* Bucket 0 is no use of a CPU at all, and bucket i up to i tenths of one. */
enum { CPU_BUCKETS = 11 };

static inline size_t cpu_bucket(unsigned percent)
{
    return percent >= 100 ? CPU_BUCKETS - 1 : (percent + 9) / 10;
}

/* What the scheduler says of one thread, in nanoseconds. */
struct usage {
    uint64_t watched, on_cpu, queued;
    uint64_t slices;                /* how often it got a CPU */
    uint32_t delays[DELAY_BUCKETS]; /* intervals between rounds, by their mean wait for a CPU */
    bool has_single_delays;         /* those count each wait by itself instead */
};

/* A count that is full stays so. */
static inline void delays_add(uint32_t sum[DELAY_BUCKETS], const uint32_t more[DELAY_BUCKETS])
{
    for (size_t i = 0; i < DELAY_BUCKETS; i++)
        sum[i] += MIN(more[i], UINT32_MAX - sum[i]);
}

/* How a run's samples were taken. Stores hold these numbers. */
enum capture_kind { CAPTURED_OTHERWISE, CAPTURED_BY_PTRACE, CAPTURED_BY_BPF, CAPTURED_BY_PERF };

/* The settings of a run whose samples are calls that have ended, and not threads at an instant. */
#define RUN_OF_SLOW_CALLS "slow calls"

struct run {
    int64_t id;  /* in its store */
    int64_t uid; /* the same in every store that it is merged into */
    uint32_t host, executable, build_id, label, settings; /* strings */
    int64_t lacks;                                        /* facts */
    int64_t has_lines, has_kernel;
    int64_t capture; /* an enum capture_kind */
    int64_t started; /* microseconds since 1970 */
    int64_t rounds, samples, threads;

    /* What it cost. Times are in nanoseconds. */
    int64_t elapsed, cpu_time;
    int64_t reused, asleep, stopped, truncated, dropped_ticks;
    int64_t pauses, median_pause, longest_pause;

    /* The cgroup's quota that ran out most often, in thousandths of a CPU; and in how many of a
     * thousand periods it did. */
    int64_t cpu_quota, throttled;
    int64_t connection_limit; /* of a server */
    int64_t cpus;             /* that the target was allowed to run on */
    int64_t is_whole_command; /* pmp started the target, and sampled it until it ended */

    /* Each thread, in each interval between rounds, counts once in the first, and at most once in
     * the second; but see run_has_single_delays(). */
    uint32_t cpu_use[CPU_BUCKETS], delays[DELAY_BUCKETS];

    bool has_only_counts; /* its store keeps no ids, holders or connections */
    /* A store may give one run that stands for many. */
    struct {
        int64_t runs, ended; /* 0 for a single run */
    } sum;

    /* Only while it is listed, and if a selector has cut it: what it is a part of. */
    struct {
        int64_t first_tick, rounds, samples;
    } whole;
};

typedef VEC(struct run) run_list;

static inline size_t run_count_of(const struct run *run)
{
    return run->sum.runs ? (size_t)run->sum.runs : 1;
}

/* In microseconds since 1970. */
static inline int64_t run_end(const struct run *run)
{
    return run->sum.runs ? run->sum.ended : run->started + run->elapsed / 1000;
}

/* The mean number of threads that were not idle in one run of a host. */
struct host_load {
    int64_t time;
    uint32_t host; /* a string */
    float threads;
};

/* A stall, or whatever else a run was kept for. */
struct incident {
    int64_t began, ended;      /* microseconds since 1970 */
    uint32_t reason, output;   /* strings; the latter is that of --exec, and has lines */
    uint32_t kind;             /* a string: which threads were unusual, by stall_kind(); or none */
    uint32_t source;           /* a string: the SOURCE of just that period, where it is listed */
    uint32_t run, last_run;    /* their places in the profile */
    uint32_t host, executable; /* strings, of its runs; set only where stalls are listed */
};
typedef VEC(struct incident) incident_list;
/* After a "; ", this ends the reason of each piece of a stall but the last. */
#define STALL_GOES_ON "it goes on"

/* Whether its delays count each wait for a CPU, and not means. The two kinds do not add up. */
static inline bool run_has_single_delays(const struct run *run)
{
    return run->capture == CAPTURED_BY_BPF;
}

/* The string that runs of one version share. */
static inline uint32_t run_version(const struct run *run)
{
    return run->label ? run->label : run->build_id;
}
