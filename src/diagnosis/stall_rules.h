/*
 * What "stall" means, for `why`, `top`, the page, `watch` and `stalls` alike. Threads are *held up*
 * if some of them are stuck in one wait, or if many wait for the same cause. That is *unusual for a
 * server* if it is true of the threads beyond those that usually wait there, by a margin that grows
 * with the usual. These functions only compare figures; their callers measure them.
 */
#pragma once

#include "diagnosis/usual.h"
#include "profile/activity.h"
#include "util/clock.h"

/* A thread stands still once it has waited for one cause for so long, with hardly any CPU. That is
 * a little under a second, as a stuck thread may wake once a second to look at its clock. */
#define STALL_STILL_TIME (800 * MILLISECOND)
/* Threads that are many, but do not stand still, must be unusual for so long. Every loaded server
 * has shorter bursts. */
#define STALL_LEAST_TIME SECOND
/* What begins within so many microseconds of a stall's start is a part of that stall, since its
 * queues take that long to fill. */
#define STALL_TOGETHER (2 * SECOND / MICROSECOND)
/* A run of a single round cannot show that anything lasts, so it takes a known cause and so many
 * more threads than usual. A short run's rise must keep one part in so many without its peak. */
#define STALL_ONE_ROUND_THREADS 3
#define STALL_LASTING_ONE_IN 3
/* A holder or a waker that accounts for this share of the waiting is the one to name. */
#define STALL_DECISIVE_SHARE 0.5

/* What a sample can be evidence of. */
enum wait_class {
    CLASS_DEADLOCK,
    CLASS_KNOWN_CAUSE,   /* it waits for something that should not take long, such as a lock */
    CLASS_RUNNING,       /* it has a CPU, or is queued for one */
    CLASS_UNKNOWN_CAUSE, /* it sleeps, and may be merely idle */
    CLASS_EXPECTED,      /* it rests, or waits as it was told to */
    CLASS_IDLE,
};
enum wait_class stall_class(struct verdict verdict, bool is_deadlocked);
/* A class with a lower rank is listed first, however few its threads are. */
int stall_rank(enum wait_class class);

enum hold_up { HELD_UP_NOT, HELD_UP_MANY, HELD_UP_STUCK };

/* `threads` wait, of the `active` ones that are not idle, each for `stay` rounds on end. */
enum hold_up stall_held_up(enum wait_class class, double threads, double active, double stay);

/* Whether threads sit in a wait that is not known, so that a stall cannot be ruled out. */
bool stall_may_hide(double threads, double stay, uint64_t rounds);

/* Running threads are held up if they get too little CPU, or spend it all in one place. */
bool stall_is_starved(double threads, double queued_share);
bool stall_is_throttled(double threads, double queued_share, double throttled_share);
/* How many of the running samples of those rounds make one statement or function hot. */
double stall_least_hot(uint64_t running_samples, uint64_t rounds);

/* The threads with one kind of wait in one step of time, and those of them that stand still. */
enum { THREADS, STILL, MEASURES };
struct kind_load {
    enum wait_class class;
    bool may_be_background; /* as a sync is: one thread that stands still in it holds nobody up */
    double now[MEASURES];
    bool knows_usual;
    struct usual usual[MEASURES];
};

/* The whole server in that step. */
struct server_load {
    double threads;          /* with the idle ones */
    double usual_at_work;    /* the threads that usually run, or wait for a known cause */
    double cpus, usual_cpus; /* how many CPUs all threads use */
    bool is_run;             /* the step is a whole run, whose figures are means */
    int64_t run_length;      /* in microseconds */
};

enum hold_up stall_unusual(const struct kind_load *load, const struct server_load *server);
/* The same for a second stall on top of one that has held up `level` threads so far. */
enum hold_up stall_unusual_above(const struct kind_load *load, const struct server_load *server,
                                 double level);
/* Whether there are enough threads to be a stall if they stay. `level` is 0 outside a stall. */
bool stall_may_begin(const struct kind_load *load, const struct server_load *server, double level);
/* Whether a stall that held up `level` threads is over, but for a few that are stuck. */
bool stall_has_drained(const struct kind_load *load, double level);
/* Whether a step with few waiters is only a pause between two bursts of the same stall. */
bool stall_may_pause(const struct kind_load *load, const struct server_load *server);
