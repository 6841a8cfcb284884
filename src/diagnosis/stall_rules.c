#include "diagnosis/stall_rules.h"

#include "util/alloc.h"

#include <math.h>

/* So many waiters count as many, if they are also one in so many of the active threads. Fewer are
 * the ordinary contention of a busy server. */
#define MANY_THREADS 0.5
#define MANY_ONE_IN 4
/* A thread that is seen in one wait for so many rounds on end is stuck, as chance would not put it
 * there so often. At the default interval of `pmp why`, that is about STALL_STILL_TIME. */
#define STUCK_ROUNDS 10

/* Running threads are starved if a whole thread's worth is queued for much of the time, or half a
 * thread's for most of it. A busy host always has a little queueing. */
#define STARVED_SHARE 0.4
#define BADLY_STARVED_SHARE 0.6
/* A quota that runs out in a fifth of its periods is felt, as that holds all threads for up to
 * 100 ms each time. It is the target's problem only if some of its own threads are queued. */
#define THROTTLED_SHARE 0.2
#define THROTTLED_THREADS 0.1
/* What is hot keeps nearly a whole thread busy, and has most of all running samples. */
#define HOT_THREADS 0.7
#define HOT_SHARE 0.6

/* In a server with so many threads, one more that waits is no stall, unless it stands still. */
#define LARGE_SERVER 8
/* How far above the usual each class must be: by so many threads in a small and in a large server,
 * and by that factor of the usual. The less a class says of harm, the more it takes. */
static const struct margin {
    double small, large, factor;
} margins[] = {[CLASS_KNOWN_CAUSE] = {0.75, 1.5, 0.75},
               [CLASS_RUNNING] = {0.75, 3, 1.5},
               [CLASS_UNKNOWN_CAUSE] = {2.5, 2.5, 9}};
/* The threads that stand still must be twice the usual. */
#define STUCK_FACTOR 1
/* A noisy load often gets one spread above its median, and hardly ever so many. */
#define SPREADS 3
/* The waiters beyond the usual must be one in so many of the threads that are usually at work. */
#define UNUSUAL_ONE_IN 3
/* A run's mean hides how high a short stall went, so a run needs only this share of the waiters.
 * Threads that stood still for so many microseconds count in full, however long the run was. */
#define RUN_SHARE (2.0 / 3)
#define RUN_STUCK_TIME (3.0 * SECOND / MICROSECOND)
/* A stall on top of another needs so many more threads, and that factor of the first one's more.
 * A queue that grows evenly never gets so far above its own mean. */
#define SECOND_STALL_THREADS 3
#define SECOND_STALL_FACTOR 1.5
/* Work is lost if the use of CPUs falls to one in so many of the usual, and has not recovered while
 * it is under half. With a usual under LEAST_WORK CPUs, a fall is noise. */
#define LOST_WORK_ONE_IN 3
#define UNRECOVERED_ONE_IN 2
#define LEAST_WORK 0.2

enum wait_class stall_class(struct verdict verdict, bool is_deadlocked)
{
    return verdict.activity == ACTIVITY_IDLE       ? CLASS_IDLE
           : is_deadlocked                         ? CLASS_DEADLOCK
           : activity_is_running(verdict.activity) ? CLASS_RUNNING
           : verdict.cause                         ? CLASS_KNOWN_CAUSE
           : verdict.is_expected                   ? CLASS_EXPECTED
                                                   : CLASS_UNKNOWN_CAUSE;
}

int stall_rank(enum wait_class class)
{
    static const int ranks[] = {
        [CLASS_DEADLOCK] = 0,      [CLASS_KNOWN_CAUSE] = 1, [CLASS_RUNNING] = 1,
        [CLASS_UNKNOWN_CAUSE] = 2, [CLASS_EXPECTED] = 3,    [CLASS_IDLE] = 4};
    return ranks[class];
}

/* Numbers of threads: those that are stuck in a wait, and all that are in it. */
struct waiting {
    double stuck, threads;
};

/* This is the one rule. Its callers differ only in what they count, and in how much it takes. */
static enum hold_up held_up(struct waiting seen, struct waiting least)
{
    return seen.stuck >= least.stuck       ? HELD_UP_STUCK
           : seen.threads >= least.threads ? HELD_UP_MANY
                                           : HELD_UP_NOT;
}

enum hold_up stall_held_up(enum wait_class class, double threads, double active, double stay)
{
    if (class != CLASS_KNOWN_CAUSE)
        return class == CLASS_DEADLOCK ? HELD_UP_STUCK : HELD_UP_NOT;
    return held_up((struct waiting){stay >= STUCK_ROUNDS, threads},
                   (struct waiting){1, MAX(MANY_THREADS, active / MANY_ONE_IN)});
}

bool stall_may_hide(double threads, double stay, uint64_t rounds)
{
    return threads >= MANY_THREADS && stay >= MIN(STUCK_ROUNDS, (double)rounds / 2);
}

bool stall_is_starved(double threads, double queued_share)
{
    double queued = queued_share * threads;
    return (queued >= 1 && queued_share >= STARVED_SHARE) ||
           (queued >= MANY_THREADS && queued_share >= BADLY_STARVED_SHARE);
}

bool stall_is_throttled(double threads, double queued_share, double throttled_share)
{
    return queued_share * threads >= THROTTLED_THREADS && throttled_share >= THROTTLED_SHARE;
}

double stall_least_hot(uint64_t running_samples, uint64_t rounds)
{
    return MAX(HOT_SHARE * (double)running_samples, HOT_THREADS * (double)rounds);
}

static double least_threads(enum wait_class class, const struct server_load *server)
{
    double least = server->threads >= LARGE_SERVER ? margins[class].large : margins[class].small;
    return class == CLASS_KNOWN_CAUSE && server->is_run ? least * RUN_SHARE : least;
}

static double least_of_those_at_work(const struct server_load *server)
{
    return server->is_run ? 0 : server->usual_at_work / UNUSUAL_ONE_IN;
}

static double margin_above(const struct usual *usual, double least, double factor)
{
    return MAX(MAX(least, factor * usual->median), SPREADS * usual->spread);
}

static bool work_has_fallen(const struct server_load *server, double one_in)
{
    return server->usual_cpus >= LEAST_WORK && one_in * server->cpus <= server->usual_cpus;
}

enum hold_up stall_unusual(const struct kind_load *load, const struct server_load *server)
{
    /* With no past to compare with, only threads that stand still are a stall. */
    static const struct usual no_past;
    const struct usual *usual = load->knows_usual ? &load->usual[THREADS] : &no_past,
                       *usual_still = load->knows_usual ? &load->usual[STILL] : &no_past;
    double now = load->now[THREADS], fewest = least_threads(load->class, server);
    double fewest_stuck =
        load->may_be_background || server->is_run ? fewest : margins[load->class].small;
    if (server->run_length > 0)
        fewest_stuck *= MIN(1, RUN_STUCK_TIME / (double)server->run_length);
    /* If no more wait than usual, the same waits have only become longer. */
    bool can_be_stuck = load->class == CLASS_KNOWN_CAUSE && now >= usual->median + fewest_stuck / 2;
    struct waiting excess = {can_be_stuck ? load->now[STILL] - usual_still->median : 0,
                             now - usual->median};
    struct waiting least = {margin_above(usual_still, fewest_stuck, STUCK_FACTOR),
                            margin_above(usual, fewest, margins[load->class].factor)};
    if (load->class != CLASS_RUNNING)
        least.threads = MAX(least.threads, least_of_those_at_work(server));
    /* Clients that mostly wait even on a good day can hardly wait more. What shows their stall is
     * the lost work, so then it takes no more waiters than usual. */
    if (load->class == CLASS_KNOWN_CAUSE && work_has_fallen(server, LOST_WORK_ONE_IN) &&
        now >= fewest)
        least.threads = 0;
    if (!load->knows_usual)
        least.threads = INFINITY;
    return held_up(excess, least);
}

enum hold_up stall_unusual_above(const struct kind_load *load, const struct server_load *server,
                                 double level)
{
    double least = MAX(MAX(SECOND_STALL_THREADS, SECOND_STALL_FACTOR * level),
                       SPREADS * load->usual[THREADS].spread);
    struct waiting excess = {load->class == CLASS_KNOWN_CAUSE ? load->now[STILL] - level : 0,
                             load->now[THREADS] - level};
    return held_up(excess, (struct waiting){least, MAX(least, least_of_those_at_work(server))});
}

bool stall_may_begin(const struct kind_load *load, const struct server_load *server, double level)
{
    return load->class == CLASS_KNOWN_CAUSE &&
           load->now[THREADS] >=
               (level > 0 ? level + SECOND_STALL_THREADS
                          : load->usual[THREADS].median + least_threads(load->class, server) / 2);
}

bool stall_has_drained(const struct kind_load *load, double level)
{
    double now = load->now[THREADS];
    return now > 0 && load->now[STILL] >= now && (1 + SECOND_STALL_FACTOR) * now < level;
}

/* Behind a slow disk, all threads run in the same few rounds, and then all wait again. */
bool stall_may_pause(const struct kind_load *load, const struct server_load *server)
{
    return !server->is_run && load->class == CLASS_KNOWN_CAUSE &&
           work_has_fallen(server, UNRECOVERED_ONE_IN);
}
