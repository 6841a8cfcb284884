#include "sample/sampler.h"

#include "sample/escape.h"
#include "sample/round.h"
#include "sample/schedule.h"
#include "target/command.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TICK (100 * MILLISECOND)
/* For how many ticks a round may be blocked: as a rule; and with a thread held, or the end due. */
enum { PATIENCE = 100, SHORT_PATIENCE = 10 };

struct sampler {
    const struct sample_settings *settings;
    struct catalog *catalog;
    struct round round;
    struct schedule schedule;

    int dismissal;  /* an eventfd: the worker is to exit after this round */
    int command_fd; /* readable once the command has ended, or -1 */
    bool finished;
    atomic_bool dismissed, exited, in_round;
    _Atomic pid_t worker_tid;
    _Atomic uint64_t rounds, samples;
};

struct sampler *sampler_create(const struct sample_settings *settings)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    task_reserve_descriptors(0);

    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->settings = settings;
    sampler->catalog = catalog_create(&settings->debug);
    sampler->dismissal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sampler->command_fd =
        settings->command ? (int)syscall(SYS_pidfd_open, settings->command, 0) : -1;
    if (!round_init(&sampler->round, settings, sampler->catalog)) {
        sampler_destroy(sampler);
        return NULL;
    }
    size_t threads = 0;
    VEC_FOR (entry, sampler->round.roster.processes)
        threads += entry->process->threads.count + 1;
    if (settings->rounds != 1)
        task_reserve_descriptors(threads + threads / 2 + 64);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    round_deinit(&sampler->round);
    catalog_destroy(sampler->catalog);
    close_descriptor(&sampler->dismissal);
    close_descriptor(&sampler->command_fd);
    free(sampler);
}

struct ledger *sampler_ledger(struct sampler *sampler)
{
    return &sampler->round.ledger;
}

/* Returns false if the worker is to exit first. */
static bool sleep_until(struct sampler *sampler, int64_t due)
{
    struct tracer *tracer = &sampler->round.tracer;
    while (!sampler->dismissed && !tracer->must_exit && clock_now() < due)
        tracer_sleep(tracer, due, sampler->dismissal);
    priority_raise(&tracer->priority, false);
    return !sampler->dismissed && !tracer->must_exit;
}

static bool targets_remain(const struct round *round)
{
    VEC_FOR (entry, round->roster.processes)
        if (!entry->process->gone)
            return true;
    return false;
}

bool sampler_has_targets(const struct sampler *sampler)
{
    return targets_remain(&sampler->round);
}

/* Returns whether the run is over, as opposed to just this worker. */
static bool take_rounds(struct sampler *sampler)
{
    struct round *round = &sampler->round;
    const struct cost *cost = &round->ledger.cost;
    uint64_t wanted = sampler->settings->rounds;
    do {
        if (!round->open) {
            int64_t due = schedule_next(&sampler->schedule, clock_now());
            if (!sleep_until(sampler, MIN(due, schedule_deadline(&sampler->schedule))) &&
                sampler->schedule.tick > 0)
                return false;
            if (due == SCHEDULE_OVER)
                return true;
            schedule_take(&sampler->schedule);
            round->is_last = cost->rounds + 1 == wanted;
        }
        sampler->in_round = true;
        bool complete = round_run(round);
        sampler->in_round = false;
        if (!complete)
            return false;
        sampler->rounds = cost->rounds;
        sampler->samples = cost->samples;
    } while ((!wanted || cost->rounds < wanted) && targets_remain(round));
    return true;
}

static void *work(void *arg)
{
    struct sampler *sampler = arg;
    sampler->worker_tid = gettid();
    /* With slack, pmp would wake together with the target's timers, and see one phase too often. */
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    tracer_enter(&sampler->round.tracer);
    sampler->finished = take_rounds(sampler);
    tracer_leave(&sampler->round.tracer);
    sampler->exited = true;
    eventfd_write(interrupt_descriptor(), 1);
    return NULL;
}

static int start_worker(struct sampler *sampler, pthread_t *worker)
{
    eventfd_t unused;
    eventfd_read(sampler->dismissal, &unused);
    sampler->dismissed = sampler->exited = false;

    /* Signals from outside are the calling thread's business. */
    sigset_t blocked, before;
    sigemptyset(&blocked);
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGTSTP};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&blocked, numbers[i]);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(worker, NULL, work, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static bool end_requested(const struct sampler *sampler)
{
    return interrupt_requested() ||
           (sampler->settings->command && command_has_ended(sampler->settings->command));
}

/* Reading a process's memory blocks for as long as its map is locked, or a page is withheld. */
struct watchdog {
    struct task_counters mark;
    int64_t next_look;
    int ticks;
};

static bool is_stuck(const struct sampler *sampler, struct watchdog *watchdog)
{
    int64_t now = clock_now();
    if (now < watchdog->next_look)
        return false;
    watchdog->next_look = now + TICK / 2;

    struct task_counters before = watchdog->mark;
    struct task_stat stat = {.state = 'R'};
    if (sampler->in_round) {
        struct task task;
        AUTO_CLOSE int directory = procfs_open(O_PATH, "self/task");
        task_init(&task, directory, sampler->worker_tid);
        task_read_stat(&task, &stat);
        task_read_counters(&task, &watchdog->mark);
        task_close(&task);
    }
    bool blocked = stat.state != 'R' && task_counters_equal(&before, &watchdog->mark);
    watchdog->ticks = blocked ? watchdog->ticks + 1 : 0;
    bool urgent = sampler->round.tracer.count || sampler->dismissed ||
                  now > schedule_deadline(&sampler->schedule);
    return watchdog->ticks >= (urgent ? SHORT_PATIENCE : PATIENCE);
}

/* Returns false if the worker is stuck. */
static bool mind_worker(struct sampler *sampler, void (*show)(void *, const struct progress *),
                        void *arg)
{
    struct watchdog watchdog = {.next_look = clock_now() + TICK};
    while (!sampler->exited) {
        if (!sampler->dismissed && (end_requested(sampler) || interrupt_suspension_requested())) {
            sampler->dismissed = true;
            eventfd_write(sampler->dismissal, 1);
        }
        struct pollfd events[] = {
            {.fd = interrupt_descriptor(), .events = POLLIN},
            {.fd = sampler->dismissed ? -1 : sampler->command_fd, .events = POLLIN}};
        eventfd_t unused;
        if (poll(events, COUNT_OF(events), TICK / MILLISECOND) > 0)
            eventfd_read(events[0].fd, &unused);
        if (is_stuck(sampler, &watchdog))
            return false;
        if (show && !sampler->exited)
            show(arg, &(struct progress){sampler->rounds, sampler->samples,
                                         clock_now() - sampler->schedule.start});
    }
    return true;
}

bool sampler_run(struct sampler *sampler, void (*show)(void *arg, const struct progress *progress),
                 void *arg)
{
    schedule_init(&sampler->schedule, sampler->settings, clock_now());
    int64_t cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    bool stuck = false;
    do {
        pthread_t worker;
        interrupt_hold_suspension(true);
        int error = start_worker(sampler, &worker);
        if (error) {
            message_error("cannot start the sampling thread: %s", strerror(error));
            break;
        }
        stuck = !mind_worker(sampler, show, arg);
        if (stuck) {
            tracer_count_stuck(&sampler->round.tracer);
            round_abandon(&sampler->round);
            escape_stuck_thread();
            message_warn("ending the run early: a read of the target's memory or files does not "
                         "return, so the last round is incomplete");
            break;
        }
        pthread_join(worker, NULL);
        /* Only between rounds, with nobody traced, may Ctrl-Z take effect. */
        if (!sampler->round.open)
            interrupt_hold_suspension(false);
    } while (!sampler->finished && (sampler->round.open || !end_requested(sampler)));

    struct cost *cost = &sampler->round.ledger.cost;
    cost->dropped_ticks = sampler->schedule.dropped;
    cost->elapsed = clock_now() - sampler->schedule.start;
    cost->cpu_time = MAX(clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, 0);
    if (!stuck)
        roster_conclude(&sampler->round.roster);
    return !stuck;
}
