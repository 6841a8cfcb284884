/* Whether the threads that run are a trouble: too little CPU for them, or too much in one place. */
#pragma once

#include "analysis/troubles.h"

struct cpu_use {
    double queued_share; /* of the running threads' time, spent waiting for a CPU */
    bool is_starved;
    double quota;           /* in CPUs, if a cgroup's quota held them back; or 0 */
    double throttled_share; /* of the quota's periods */
    uint32_t hot_statement; /* a string, or none */
    uint32_t hot_node;      /* a call path to the hot function, or NO_NODE */
    double
        hot_share; /* of the running samples, in that statement; or with none, in that function */
};

/* `running` is the trouble of ACTIVITY_RUNNING. */
struct cpu_use cpu_use_examine(const struct troubles *troubles, const struct trouble *running);

static inline bool cpu_use_is_stall(const struct cpu_use *use)
{
    return use->is_starved || use->quota > 0 || use->hot_statement || use->hot_node != NO_NODE;
}
