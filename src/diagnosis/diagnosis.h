/*
 * A diagnosis: whether the threads of a profile are stalled, and by what. It is a plain record
 * with no words of its own, which diagnose() makes and the formats lay out. Its strings, nodes,
 * sessions and tallies are ids of its profile.
 */
#pragma once

#include "diagnosis/stall_rules.h"
#include "profile/profile.h"

#define NO_FINDING UINT32_MAX

typedef VEC(uint64_t) id_list;    /* of threads or connections, in order */
typedef VEC(uint32_t) index_list; /* of tallies, wakings or strings */

/* The threads that have one statement; or where they have none, one name. */
struct waiter_group {
    uint32_t statement, name; /* strings, of which one is NO_STRING */
    uint64_t samples;
    int64_t age; /* of the statement that had run longest, or 0 */
    id_list connections, threads;
    uint32_t user;      /* of one of the connections */
    id_list workers;    /* those of the threads that only help a connection */
    bool are_processes; /* the connections' numbers are those of processes */
};
typedef VEC(struct waiter_group) waiter_list;

/* The wakings that came from one connection or thread; or else, from one stack and statement. */
struct waker_group {
    bool is_by_origin;    /* it is the former */
    struct waking waking; /* the one with the most samples */
    uint64_t waking_samples;
    struct waking_sum sum;
    uint32_t wakers, starts; /* how many threads woke the waiters, and how many began a chain */
    uint64_t chained_waits;
};
typedef VEC(struct waker_group) waker_list;

/* For how long a finding lasted, and how large it was meanwhile. */
struct extent {
    uint64_t rounds;
    int64_t time;           /* of those rounds, in nanoseconds; 0 if that is not known */
    double threads, active; /* its own threads and all that are not idle, as means over those */
    double stay;            /* for how many rounds a thread waits on end, on average */
    bool is_whole;          /* it lasted for nearly all rounds */
    bool is_standstill;     /* and the same threads waited all through them */
    bool is_vague;          /* it lasted for an unknown part of the time, so the rounds are all */
};

/* What holds up threads that run. If several apply, it is the one that says most. */
enum cpu_cause {
    CPU_ENOUGH,
    CPU_THROTTLED,
    CPU_STARVED,
    CPU_HOT_STATEMENT,
    CPU_HOT_FUNCTION,
    CPU_UNUSUAL
};

struct cpu_use {
    enum cpu_cause cause;
    double queued_share; /* of the running threads' time, spent waiting for a CPU */
    bool is_starved;
    double quota;           /* in CPUs, if a cgroup's quota held them back; or 0 */
    double throttled_share; /* of the quota's periods, in which it ran out */
    uint32_t hot_statement; /* a string, or NO_STRING */
    uint32_t hot_node;      /* a call path to the hot function, or NO_NODE */
    double hot_share;       /* of the running samples, in that statement or else that function */
};

/*
 * All the samples that wait for one cause, or all that run, or all that are deadlocked. Findings
 * form trees: one that only waits behind another, as for a mutex whose holder syncs a file, is a
 * follower of that other, and counts towards it.
 */
struct finding {
    enum wait_class class;
    bool is_stall;       /* never for a follower */
    bool is_unusual;     /* it is one only because its history says so */
    bool may_hide_stall; /* its threads sit in a wait that is not known */
    uint32_t behind;     /* the place of the finding that it follows, or NO_FINDING */

    enum activity activity; /* ACTIVITY_RUNNING for all that run */
    uint32_t cause;         /* a string, as in "a row lock"; NO_STRING unless it is known */
    struct object object;   /* the lock, if there is just one; or zeros */
    index_list names;       /* of all its locks, files or peers, the most awaited first */
    bool is_server_lock, is_io;
    uint32_t call;      /* a string: the system call, where the cause does not say it */
    unsigned evidence;  /* of enum wait_evidence: what most of its samples have */
    uint32_t requests;  /* the most that were unread, or unanswered */
    const char *remark; /* what many of its samples work for, or NULL */

    index_list tallies, wakings;
    struct count own, total; /* the latter with its followers */
    struct extent extent;    /* of the total */
    waiter_list waiters;     /* the largest group first */
    uint32_t node;           /* the waiters' most common stack */

    /* Those of a lock's holders that are worth naming, the likeliest first. Each one's role says
     * how sure that is. */
    VEC(struct holder) holders;
    bool may_lack_holders;
    /* How to end its proven holders, if to do so is safe and would end it; or NULL. */
    const struct ending *ending;
    bool lacks_holder; /* it is a lock, and nobody is known or suspected to hold it */
    /* In a convoy, nobody holds the lock but its waiters, by turns. */
    size_t convoy_threads;
    struct holder
        convoy_holder;        /* where they mostly are when they hold it; or its node is NO_NODE */
    struct waker_group waker; /* who ended most of the waiting; zeros if nobody stands out */
    bool waker_is_decisive;   /* that is better evidence than any suspect, so there are none */

    VEC(struct wait) deadlock; /* each lock in the cycles, with its holder */
    struct cpu_use cpu;        /* of the threads that run */
};

struct stack_samples {
    uint64_t samples;
    uint32_t node;
};

/* The samples that waited while the holder, whichever thread that was, was in one place. */
struct holding {
    uint64_t samples;
    struct holder holder; /* of those threads, the one with the lowest id */
    uint32_t threads;
};

/* The part of a finding that waits for one lock, file or socket. Lists have the largest first. */
struct object_waits {
    uint32_t finding; /* its place; NO_FINDING for idle threads */
    enum activity activity;
    bool is_deadlock;
    uint32_t cause, syscall, state;
    struct object object;
    bool has_many_files; /* whose names differ from the object's only in their numbers */
    uint64_t samples;
    index_list tallies, wakings;
    waiter_list waiters;
    VEC(struct stack_samples) stacks;
    VEC(struct holding) holdings;
    waker_list wakers;
};

enum stall_verdict { VERDICT_CANNOT_TELL, VERDICT_CALM, VERDICT_STALL };

/* What the verdict rests on. */
enum verdict_basis {
    BASIS_FINDINGS,      /* a stall */
    BASIS_IDLE,          /* calm */
    BASIS_AT_WORK,       /* calm */
    BASIS_UNKNOWN_WAITS, /* cannot tell: threads sleep for no known cause */
    BASIS_UNREAD,        /* cannot tell: all seem at rest, and yet requests lie unread */
    BASIS_UNSEEN_WORK,   /* cannot tell: those that run with no stack could all be in one place */
    BASIS_HIDDEN_TASKS,  /* cannot tell: a runtime has tasks that wait with no thread */
    BASIS_ONE_ROUND,     /* cannot tell: threads are at work, but were seen only once */
    BASIS_NO_SAMPLES,    /* cannot tell: no round was taken */
    BASIS_SLOW_CALLS,    /* cannot tell: the samples are calls that have ended, and not threads */
};

/* What a source keeps a diagnosis from telling. */
enum diagnosis_limit {
    LIMIT_NO_ROUNDS = 1, /* it counts samples, and not threads */
    LIMIT_ONE_ROUND = 2,
    LIMIT_SEVERAL_RUNS = 4,
    LIMIT_SEVERAL_HOSTS = 8, /* whose times overlap, so `elapsed` is no length of anything */
    LIMIT_ONLY_STACKS = 16,
    LIMIT_ONLY_COUNTS = 32, /* its store keeps no holders or connections */
    LIMIT_NO_SESSIONS = 64, /* they were not recorded */
    LIMIT_PAST = 128,       /* it was stored, so its connections' numbers may be others' by now */
};

/* A server's connections that are between statements. The numbers are means. */
struct idle_connections {
    double all, in_transaction, of_user;
    uint32_t user;      /* a string: the one that has most of them */
    int64_t oldest;     /* how long one in a transaction has been idle */
    uint64_t limit;     /* on all connections, if that is nearly reached; or 0 */
    uint64_t newcomers; /* how many more connections were seen than there were at a time, if many */
};

struct diagnosis {
    const struct profile *profile;

    enum stall_verdict verdict;
    enum verdict_basis basis;
    VEC(struct finding) findings;     /* the worst first, each with its followers after it */
    uint32_t *finding_of_tally;       /* NO_FINDING for an idle one */
    VEC(struct object_waits) objects; /* in the same order; only after diagnose_objects() */

    uint64_t rounds; /* what turns samples into threads; 1 with LIMIT_NO_ROUNDS */
    int64_t elapsed; /* of all runs, in nanoseconds; 0 if that is not known */
    struct count active;
    struct idle_connections idle_connections;
    double idle_threads;      /* a mean, without those */
    uint32_t unread_requests; /* if they lay so for most of the time */
    uint32_t programs;        /* by activity_programs() */
    bool has_connections;
    unsigned limits;
    const struct runtime *limiting_runtime; /* one that hides something; or NULL */
};

/* The mean number of threads that so many samples stand for. */
static inline double diagnosis_threads(const struct diagnosis *diagnosis, uint64_t samples)
{
    return (double)samples / (double)diagnosis->rounds;
}

/* Findings with fewer threads than this are too few to mention. */
#define DIAGNOSIS_LEAST_THREADS 0.05

/* Whether a holder is undoing its transaction, so that nothing can make it let go sooner. */
bool diagnosis_rolls_back(const struct diagnosis *diagnosis, const struct holder *holder);
