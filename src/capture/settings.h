/* Which processes and threads to capture, and how. Whatever is pointed to must outlive the run. */
#pragma once

#include "profile/session.h"
#include "servers/server.h"
#include "target/finder.h"

#include <regex.h>

struct process_choice {
    pid_list pids;
    struct process_query query;
    pid_t command; /* a child of pmp's: the run ends with it */
    bool children;
};

/* By id, name or cgroup, as opposed to a command. */
static inline bool names_target(const struct process_choice *choice)
{
    return choice->pids.count || query_is_set(&choice->query);
}

enum stop_policy { STOP_RUNNING, STOP_EACH, STOP_NONE };

enum capture_choice { CHOOSE_AUTO, CHOOSE_PTRACE, CHOOSE_PERF, CHOOSE_BPF };

struct capture_settings {
    struct process_choice processes;
    pid_list tids;                 /* if there are any, only these threads */
    const regex_t *thread_pattern; /* if there is one, only threads with a matching name */
    enum capture_choice choice;
    enum stop_policy stop;
    bool spares; /* a running thread whose call a stop is likely to cut short is left alone */

    /* Each of these costs time, so it is set only if somebody will look. */
    bool follow_names; /* notice that a sleeper has been renamed */
    bool is_thrifty;   /* it is always on, so threads that have long slept are read in part */
    bool waits;        /* read the files behind calls, and the holders of locks */
    bool kernel;       /* read kernel stacks */
    bool queueing;     /* tell the running threads that have a CPU from those that wait for one */
    bool sessions;     /* read which connection a thread works for */
    bool titles;
    bool wakers; /* find out who ends the sampled waits, where the capture can */
    bool delays; /* measure each wait for a CPU, where it can */
    enum statement_detail statements;
    bool only_stacks; /* nobody will look at a thread's name or state */
};

static inline struct session_request
capture_session_request(const struct capture_settings *settings)
{
    return (struct session_request){settings->sessions, settings->statements != STATEMENTS_NONE,
                                    settings->titles};
}
