#include "sample/sampler.h"

#include "capture/bpf/cut.h"
#include "capture/live/capturer.h"
#include "capture/ptrace/stop_policy.h"
#include "sample/program.h"
#include "sample/round.h"
#include "sample/schedule.h"
#include "sample/skew.h"
#include "sample/summary.h"
#include "sample/watchdog.h"
#include "target/command.h"
#include "target/quota.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#include <sys/syscall.h>
#include <unistd.h>

/* The stacks, contexts and texts that a dictionary may have, beyond a few for each thread. */
enum { MOST_ENTRIES = 6000 };

struct sampler {
    const struct sample_settings *settings;
    struct capture_settings capture; /* those of the settings, as they hold for this run */
    struct catalog catalog;
    struct capturer *capturer;
    struct round_driver driver;
    struct profile_sink sink;
    struct schedule schedule;
    VEC(uint64_t) ticks; /* of the open rounds */
    struct skew skew;
    struct program program;
    quota_list quotas;
    uint64_t samples_of_others; /* see struct sampler_status */
    int64_t elapsed, cpu_time;  /* of the run; the latter is pmp's own */
    int64_t began, cpu_before;
    uint64_t dropped_before;
    bool (*observe)(void *arg, const struct profile *profile, struct catalog *catalog);
    void *observer;
    bool is_paused; /* no new round is to be opened */

    int dismissal;  /* an eventfd: the worker is to exit after this round */
    int command_fd; /* readable once the command has ended, or -1 */
    bool finished;  /* the run is over, and not just one worker */
    bool is_stuck;
    atomic_bool dismissed, exited;
    _Atomic pid_t busy_worker; /* its id, while it is in a round */
    _Atomic uint64_t rounds, samples;
};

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

/* To load the BPF program takes longer than a single round. */
static enum capture_choice choose_capture(const struct sample_settings *settings)
{
    bool is_single = settings->capture.choice == CHOOSE_AUTO && settings->rounds == 1;
    return is_single ? CHOOSE_PTRACE : settings->capture.choice;
}

void sampler_load_ahead(const struct sample_settings *settings)
{
    if (choose_capture(settings) != CHOOSE_PTRACE)
        cut_load_ahead(&settings->capture);
}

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
    sampler->capture = settings->capture;
    sampler->capture.choice = choose_capture(settings);
    if (settings->capture.choice == CHOOSE_BPF)
        sampler->capture.stop = STOP_NONE;
    sampler->capturer = live_capturer_create(&sampler->capture, &sampler->catalog, error);
    profile_sink_init(&sampler->sink, settings);
    round_driver_init(&sampler->driver, settings, sampler->capturer, sampler->sink.profile,
                      &sampler->sink.sink);
    if (!sampler->capturer) {
        sampler_destroy(sampler);
        return NULL;
    }
    /* After the first round, it may have ended. */
    if (settings->identify_program)
        note_program(sampler);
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
    live_capturer_destroy(sampler->capturer);
    catalog_deinit(&sampler->catalog);
    close_descriptor(&sampler->dismissal);
    close_descriptor(&sampler->command_fd);
    free(sampler->ticks.items);
    quotas_deinit(&sampler->quotas);
    free(sampler);
}

/* Returns false if the worker is to exit first. */
static bool sleep_until(struct sampler *sampler, int64_t due)
{
    for (;;) {
        if (sampler->dismissed || live_capturer_needs_new_thread(sampler->capturer))
            return false;
        if (clock_now() >= due)
            return true;
        live_capturer_sleep(sampler->capturer, due, sampler->dismissal);
    }
}

static void note_tick(struct sampler *sampler)
{
    size_t running = 0;
    VEC_FOR (sample, sampler->driver.samples)
        running += sample->context.state == STATE_RUNNING;
    uint64_t *ticks = sampler->ticks.items;
    skew_add_round(&sampler->skew, *ticks, (double)running);
    memmove(ticks, ticks + 1, --sampler->ticks.count * sizeof(*ticks));
}

/* Returns whether its round is the last. */
static bool take_tick(struct sampler *sampler)
{
    VEC_PUSH(sampler->ticks, sampler->schedule.tick);
    schedule_take(&sampler->schedule);
    return sampler->rounds + sampler->ticks.count == sampler->settings->rounds;
}

/* When the round after those that are open is due, or SCHEDULE_OVER. */
static int64_t next_tick(struct sampler *sampler)
{
    const struct sample_settings *settings = sampler->settings;
    bool is_wanted = !settings->rounds || sampler->rounds + sampler->ticks.count < settings->rounds;
    return is_wanted && settings->interval && !sampler->dismissed && !sampler->is_paused
               ? schedule_next(&sampler->schedule, clock_now())
               : SCHEDULE_OVER;
}

/* Takes the oldest open round to its end. Returns false if this worker must exit first. */
static bool run_round(struct sampler *sampler, bool is_last)
{
    struct round_driver *driver = &sampler->driver;
    struct capturer *capturer = sampler->capturer;
    if (!driver->is_open)
        round_begin(driver, is_last);
    for (;;) {
        live_capturer_set_alarm(capturer, next_tick(sampler));
        round_collect(driver);
        bool is_whole = live_capturer_open_rounds(capturer) < sampler->ticks.count;
        if (is_whole)
            break;
        if (live_capturer_needs_new_thread(capturer))
            return false;
        if (next_tick(sampler) <= clock_now())
            live_capturer_read_ahead(capturer, take_tick(sampler));
    }
    if (sampler->settings->identify_program)
        note_program(sampler);
    round_finish(driver);
    note_tick(sampler);
    sampler->rounds = sampler->sink.profile->rounds;
    sampler->samples = sampler->sink.profile->samples;
    return true;
}

/* Returns whether the run is over, as opposed to just this worker. */
static bool run_rounds(struct sampler *sampler)
{
    uint64_t wanted = sampler->settings->rounds;
    pid_t self = own_thread_id();
    do {
        bool is_last = false;
        if (!sampler->ticks.count) {
            int64_t due = schedule_next(&sampler->schedule, clock_now());
            if (!sleep_until(sampler, MIN(due, schedule_deadline(&sampler->schedule))) &&
                sampler->schedule.tick > 0)
                return false;
            if (due == SCHEDULE_OVER)
                return true;
            is_last = take_tick(sampler);
        }
        uint64_t before = sampler->rounds;
        sampler->busy_worker = self;
        bool complete = run_round(sampler, is_last);
        sampler->busy_worker = 0;
        if (!complete)
            return false;
        if (sampler->observe && sampler->rounds > before &&
            !sampler->observe(sampler->observer, sampler->sink.profile, &sampler->catalog))
            sampler->is_paused = true;
    } while (sampler->ticks.count ||
             ((!wanted || sampler->rounds < wanted) && !sampler->is_paused &&
              live_capturer_has_processes(sampler->capturer)));
    return true;
}

static void *work(void *arg)
{
    struct sampler *sampler = arg;

    live_capturer_enter(sampler->capturer);
    sampler->finished = run_rounds(sampler);
    live_capturer_leave(sampler->capturer);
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
    sigemptyset(&blocked);
    sigaddset(&blocked, FENCE_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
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
        bool is_urgent = live_capturer_holds_threads(sampler->capturer) || sampler->dismissed ||
                         clock_now() > schedule_deadline(&sampler->schedule);
        if (watchdog_finds_stuck(&watchdog, sampler->busy_worker, is_urgent))
            return false;
        if (show && !sampler->exited)
            show(arg, &(struct progress){sampler->rounds, sampler->samples,
                                         clock_now() - sampler->schedule.start});
    }
    return true;
}

static void give_up_worker(struct sampler *sampler, pthread_t worker)
{
    watchdog_fence(worker);
    live_capturer_count_open_pauses(sampler->capturer);
    round_abandon(&sampler->driver);
    watchdog_leave_stuck_thread(sampler->settings->capture.processes.command);
    message_warn("ending the run early: a read of the target's memory or files does not "
                 "return, so the last round is incomplete");
    sampler->is_stuck = true;
}

static void warn_of_skew(const struct sampler *sampler)
{
    if (skew_matters(&sampler->skew))
        message_warn("the counts are skewed: %" PRIu64
                     " ticks were dropped, mostly while the target was %s, so %.2f threads "
                     "seem to run where about %.2f did; use a longer -i%s",
                     sampler->schedule.dropped,
                     skew_weighed(&sampler->skew) > skew_counted(&sampler->skew) ? "busy" : "idle",
                     skew_counted(&sampler->skew), skew_weighed(&sampler->skew),
                     geteuid() ? ", or run as root" : "");
}

static void begin_run(struct sampler *sampler)
{
    sampler->began = clock_now();
    if (!sampler->settings->is_sliced || !sampler->schedule.start)
        schedule_init(&sampler->schedule, sampler->settings, sampler->began);
    sampler->dropped_before = sampler->schedule.dropped;
    sampler->skew = (struct skew){0};
    quotas_deinit(&sampler->quotas);
    if (sampler->settings->capture.queueing && sampler->settings->rounds != 1)
        quotas_watch(&sampler->quotas, sampler->capturer->principal);
    sampler->cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

void sampler_observe(struct sampler *sampler,
                     bool (*observe)(void *arg, const struct profile *profile,
                                     struct catalog *catalog),
                     void *arg)
{
    sampler->observe = observe;
    sampler->observer = arg;
}

bool sampler_run(struct sampler *sampler, void (*show)(void *arg, const struct progress *progress),
                 void *arg, struct error *error)
{
    if (!sampler->settings->is_sliced || !sampler->began)
        begin_run(sampler);
    sampler->is_paused = false;
    int refusal;
    do {
        pthread_t worker;
        interrupt_hold_suspension(true);
        if ((refusal = start_worker(sampler, &worker)))
            break;
        if (!mind_worker(sampler, show, arg)) {
            give_up_worker(sampler, worker);
            break;
        }
        pthread_join(worker, NULL);
        /* Only between rounds, with nobody traced, may Ctrl-Z take effect. */
        if (!sampler->ticks.count)
            interrupt_hold_suspension(false);
    } while (!sampler->finished && (sampler->ticks.count || !end_requested(sampler)));

    sampler->elapsed = clock_now() - sampler->began;
    sampler->cpu_time = MAX(clock_read(CLOCK_PROCESS_CPUTIME_ID) - sampler->cpu_before, 0);
    if (!sampler->is_stuck)
        live_capturer_conclude(sampler->capturer);
    if (!sampler->settings->is_sliced)
        warn_of_skew(sampler);
    return !refusal || fail(error, "cannot start the sampling thread: %s", strerror(refusal));
}

struct sampler_status sampler_status(const struct sampler *sampler)
{
    return (struct sampler_status){.rounds = sampler->sink.profile->rounds,
                                   .samples = sampler->sink.profile->samples,
                                   .samples_of_others = sampler->samples_of_others,
                                   .was_paused = sampler->is_paused && !sampler->is_stuck &&
                                                 !end_requested(sampler),
                                   .has_targets = live_capturer_has_processes(sampler->capturer),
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
    run->capture = sampler->capturer->kind;
    run->elapsed = sampler->elapsed;
    run->cpu_time = sampler->cpu_time;
    run->dropped_ticks = (int64_t)(sampler->schedule.dropped - sampler->dropped_before);
    run->pauses = (int64_t)pauses->count;
    run->median_pause = pauses_median(pauses);
    run->longest_pause = pauses->longest;
    quotas_find_tightest(&sampler->quotas, &run->cpu_quota, &run->throttled);
    return profile;
}

void sampler_summarize(const struct sampler *sampler, const struct profile *run, struct text *lines)
{
    summary_spell(run, &sampler->sink.stats, sampler->capturer, &sampler->catalog, lines);
    if (sampler->driver.interner.met_nameless_jit)
        text_add(lines, "[jit] frames are code that /tmp/perf-PID.map does not name; see pmp(1)\n");
}

void sampler_clear(struct sampler *sampler)
{
    profile_sink_clear(&sampler->sink);
    sampler->capturer->pauses = (struct pauses){0};
    sampler->rounds = sampler->samples = sampler->samples_of_others = 0;
    sampler->began = 0;
}

bool sampler_shed_dictionary(struct sampler *sampler, bool suits)
{
    const struct profile *dictionary = sampler->sink.profile;
    size_t entries = dictionary->tallies.count + dictionary->strings.count +
                     dictionary->waits.count + dictionary->nodes.count / 8;
    if (entries < (MOST_ENTRIES + 8 * sampler->driver.samples.count) * (suits ? 1 : 3))
        return false;
    round_driver_deinit(&sampler->driver);
    profile_sink_deinit(&sampler->sink);
    profile_sink_init(&sampler->sink, sampler->settings);
    round_driver_init(&sampler->driver, sampler->settings, sampler->capturer, sampler->sink.profile,
                      &sampler->sink.sink);
    return true;
}
