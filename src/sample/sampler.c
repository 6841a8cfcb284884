#include "sample/sampler.h"

#include "capture/ptrace/capturer.h"
#include "capture/ptrace/stop_policy.h"
#include "sample/program.h"
#include "sample/round.h"
#include "sample/schedule.h"
#include "sample/summary.h"
#include "sample/watchdog.h"
#include "target/command.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

struct sampler {
    const struct sample_settings *settings;
    struct catalog catalog;
    struct capturer *capturer;
    struct round_driver driver;
    struct profile_sink sink;
    struct schedule schedule;
    struct program program;
    uint64_t samples_of_others; /* see struct sampler_status */
    int64_t elapsed, cpu_time;  /* of the last sampler_run(); the latter is pmp's own */

    int dismissal;  /* an eventfd: the worker is to exit after this round */
    int command_fd; /* readable once the command has ended, or -1 */
    bool finished;  /* the run is over, and not just one worker */
    bool is_stuck;
    atomic_bool dismissed, exited;
    _Atomic pid_t busy_worker; /* its id, while it is in a round */
    _Atomic uint64_t rounds, samples;
};

struct sampler *sampler_create(const struct sample_settings *settings, struct error *error)
{
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    task_reserve_descriptors(0);

    pid_t command = settings->capture.processes.command;
    struct sampler *sampler = xcalloc(1, sizeof(*sampler));
    sampler->settings = settings;
    sampler->catalog.options = &settings->debug;
    sampler->dismissal = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sampler->command_fd = command ? (int)syscall(SYS_pidfd_open, command, 0) : -1;
    sampler->capturer = ptrace_capturer_create(&settings->capture, &sampler->catalog, error);
    profile_sink_init(&sampler->sink, settings);
    round_driver_init(&sampler->driver, settings, sampler->capturer, sampler->sink.profile,
                      &sampler->sink.sink);
    if (!sampler->capturer) {
        sampler_destroy(sampler);
        return NULL;
    }
    if (settings->rounds != 1)
        task_reserve_descriptors(sampler->capturer->first_thread_count * 3 / 2 + 64);
    return sampler;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    round_driver_deinit(&sampler->driver);
    profile_sink_deinit(&sampler->sink);
    ptrace_capturer_destroy(sampler->capturer);
    catalog_deinit(&sampler->catalog);
    close_descriptor(&sampler->dismissal);
    close_descriptor(&sampler->command_fd);
    free(sampler);
}

/* Returns false if the worker is to exit first. */
static bool sleep_until(struct sampler *sampler, int64_t due)
{
    for (;;) {
        if (sampler->dismissed || ptrace_capturer_needs_new_thread(sampler->capturer))
            return false;
        if (clock_now() >= due)
            return true;
        ptrace_capturer_sleep(sampler->capturer, due, sampler->dismissal);
    }
}

static void note_program(struct sampler *sampler)
{
    struct capturer *capturer = sampler->capturer;
    struct process *principal = capturer->ops->process(capturer, capturer->principal);
    if (!principal)
        return;
    program_identify(&sampler->program, &principal->space);
    uint32_t name = profile_add_string(sampler->sink.profile, principal->name);
    VEC_FOR (sample, sampler->driver.samples)
        sampler->samples_of_others += sample->context.process != name;
}

/* Begins a round, or goes on with one. Returns false if this worker must exit first. */
static bool run_round(struct sampler *sampler)
{
    struct round_driver *driver = &sampler->driver;
    if (!driver->is_open)
        round_begin(driver, sampler->rounds + 1 == sampler->settings->rounds);
    round_collect(driver);
    if (ptrace_capturer_needs_new_thread(sampler->capturer))
        return false;
    if (sampler->settings->identify_program)
        note_program(sampler);
    round_finish(driver);
    sampler->rounds = sampler->sink.profile->rounds;
    sampler->samples = sampler->sink.profile->samples;
    return true;
}

/* Returns whether the run is over, as opposed to just this worker. */
static bool run_rounds(struct sampler *sampler)
{
    uint64_t wanted = sampler->settings->rounds;
    pid_t self = gettid();
    do {
        if (!sampler->driver.is_open) {
            int64_t due = schedule_next(&sampler->schedule, clock_now());
            if (!sleep_until(sampler, MIN(due, schedule_deadline(&sampler->schedule))) &&
                sampler->schedule.tick > 0)
                return false;
            if (due == SCHEDULE_OVER)
                return true;
            schedule_take(&sampler->schedule);
        }
        sampler->busy_worker = self;
        bool complete = run_round(sampler);
        sampler->busy_worker = 0;
        if (!complete)
            return false;
    } while ((!wanted || sampler->rounds < wanted) &&
             ptrace_capturer_has_processes(sampler->capturer));
    return true;
}

static void *work(void *arg)
{
    struct sampler *sampler = arg;
    /* With slack, pmp would wake together with the target's timers, and see one phase too often. */
    prctl(PR_SET_TIMERSLACK, 1, 0, 0, 0);
    ptrace_capturer_enter(sampler->capturer);
    sampler->finished = run_rounds(sampler);
    ptrace_capturer_leave(sampler->capturer);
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
    pid_t command = sampler->settings->capture.processes.command;
    return interrupt_requested() || (command && command_has_ended(command));
}

/* Returns false if the worker is stuck. */
static bool mind_worker(struct sampler *sampler, void (*show)(void *, const struct progress *),
                        void *arg)
{
    struct watchdog watchdog = {.next_check = clock_now() + WATCHDOG_TICK};
    while (!sampler->exited) {
        if (!sampler->dismissed && (end_requested(sampler) || interrupt_suspension_requested())) {
            sampler->dismissed = true;
            eventfd_write(sampler->dismissal, 1);
        }
        struct pollfd events[] = {
            {.fd = interrupt_descriptor(), .events = POLLIN},
            {.fd = sampler->dismissed ? -1 : sampler->command_fd, .events = POLLIN}};
        eventfd_t unused;
        if (poll(events, COUNT_OF(events), WATCHDOG_TICK / MILLISECOND) > 0)
            eventfd_read(events[0].fd, &unused);
        bool is_urgent = ptrace_capturer_holds_threads(sampler->capturer) || sampler->dismissed ||
                         clock_now() > schedule_deadline(&sampler->schedule);
        if (watchdog_finds_stuck(&watchdog, sampler->busy_worker, is_urgent))
            return false;
        if (show && !sampler->exited)
            show(arg, &(struct progress){sampler->rounds, sampler->samples,
                                         clock_now() - sampler->schedule.start});
    }
    return true;
}

static void give_up_worker(struct sampler *sampler)
{
    ptrace_capturer_count_open_pauses(sampler->capturer);
    round_abandon(&sampler->driver);
    watchdog_leave_stuck_thread();
    message_warn("ending the run early: a read of the target's memory or files does not "
                 "return, so the last round is incomplete");
    sampler->is_stuck = true;
}

bool sampler_run(struct sampler *sampler, void (*show)(void *arg, const struct progress *progress),
                 void *arg, struct error *error)
{
    schedule_init(&sampler->schedule, sampler->settings, clock_now());
    int64_t cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
    int refusal;
    do {
        pthread_t worker;
        interrupt_hold_suspension(true);
        if ((refusal = start_worker(sampler, &worker)))
            break;
        if (!mind_worker(sampler, show, arg)) {
            give_up_worker(sampler);
            break;
        }
        pthread_join(worker, NULL);
        /* Only between rounds, with nobody traced, may Ctrl-Z take effect. */
        if (!sampler->driver.is_open)
            interrupt_hold_suspension(false);
    } while (!sampler->finished && (sampler->driver.is_open || !end_requested(sampler)));

    sampler->elapsed = clock_now() - sampler->schedule.start;
    sampler->cpu_time = MAX(clock_read(CLOCK_PROCESS_CPUTIME_ID) - cpu_before, 0);
    if (!sampler->is_stuck)
        ptrace_capturer_conclude(sampler->capturer);
    return !refusal || fail(error, "cannot start the sampling thread: %s", strerror(refusal));
}

struct sampler_status sampler_status(const struct sampler *sampler)
{
    return (struct sampler_status){.rounds = sampler->sink.profile->rounds,
                                   .samples = sampler->sink.profile->samples,
                                   .samples_of_others = sampler->samples_of_others,
                                   .has_targets = ptrace_capturer_has_processes(sampler->capturer),
                                   .is_stuck = sampler->is_stuck};
}

static uint32_t spell_settings(const struct sample_settings *settings, struct profile *profile)
{
    const struct capture_settings *capture = &settings->capture;
    AUTO_FREE struct text text = {0};
    text_printf(&text, "-n %" PRIu64 " -i %g --stop %s%s%s%s", settings->rounds,
                (double)settings->interval / SECOND, stop_policy_names[capture->stop],
                settings->no_jitter ? " --no-jitter" : "",
                capture->processes.children ? " --children" : "", capture->kernel ? " -k" : "");
    if (settings->duration && !settings->recurs)
        text_printf(&text, " -d %.3g", (double)settings->duration / SECOND);
    if (capture->tids.count || capture->thread_pattern)
        text_add(&text, " (some threads only)");
    return profile_add_string(profile, text.data);
}

struct profile *sampler_make_run(struct sampler *sampler)
{
    const struct pauses *pauses = &sampler->capturer->pauses;
    if (!sampler->sink.profile->samples)
        return NULL;
    struct profile *profile = profile_sink_make_run(&sampler->sink, &sampler->catalog);
    struct run *run = &profile->runs.items[0];
    program_describe_run(&sampler->program, profile);
    run->settings = spell_settings(sampler->settings, profile);
    run->elapsed = sampler->elapsed;
    run->cpu_time = sampler->cpu_time;
    run->dropped_ticks = (int64_t)sampler->schedule.dropped;
    run->pauses = (int64_t)pauses->count;
    run->median_pause = pauses_median(pauses);
    run->longest_pause = pauses->longest;
    return profile;
}

void sampler_summarize(const struct sampler *sampler, const struct profile *run, struct text *lines)
{
    summary_spell(run, &sampler->sink.stats, &sampler->capturer->pauses, &sampler->catalog, lines);
    if (sampler->driver.interner.met_nameless_jit)
        text_add(lines, "[jit] frames are code that /tmp/perf-PID.map does not name; see pmp(1)\n");
}

void sampler_clear(struct sampler *sampler)
{
    profile_sink_clear(&sampler->sink);
    sampler->capturer->pauses = (struct pauses){0};
    sampler->rounds = sampler->samples = sampler->samples_of_others = 0;
}
