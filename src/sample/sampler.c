#include "sample/sampler.h"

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

/* The dictionary is dropped beyond this many stacks, contexts and texts, plus some for each thread.
 */
enum { MOST_ENTRIES = 6000, ENTRIES_PER_THREAD = 8 };

/* After a longer gap, pmp has more likely been stopped than slow. */
#define LONGEST_REPEAT (5 * SECOND)

/* A round that has been opened, and has yet to reach the sink. */
struct open_tick {
    uint64_t number; /* of its interval in the schedule */
    int64_t time;    /* a steady time; see clock.h */
};

struct sampler {
    struct sample_sink stamper; /* first, as stamp_round() finds the sampler by it */
    const struct sample_settings *settings;
    struct catalog catalog;
    struct capturer *capturer;
    struct round_driver driver;
    struct profile_sink sink;
    struct schedule schedule;
    VEC(struct open_tick) ticks; /* oldest first */
    struct sampler_hooks hooks;
    void *hook_arg;
    struct program program;
    int command_fd; /* readable once the command has ended, or -1 */

    /* Of the present run. */
    int64_t epoch, began, elapsed;
    int64_t cpu_before, cpu_time; /* pmp's own */
    uint64_t dropped_before, samples_of_others;
    struct skew skew;
    quota_list quotas;
    bool is_paused; /* no new round is to be opened */
    bool finished;  /* the run is over, and not just one worker */
    bool is_stuck;

    /* Shared by the worker and the caller's thread. */
    atomic_bool exit_requested; /* the worker is to exit after this round */
    int exit_request_fd;        /* an eventfd that wakes it for that */
    atomic_bool exited;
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

/*
 * The driver dates a round by the wall clock, as it compares that with the times in a server's
 * memory. The counts get a steady time instead, so that no step of the clock distorts a length.
 */
static void stamp_round(struct sample_sink *stamper, const struct sample_round *round)
{
    struct sampler *sampler = (struct sampler *)stamper;
    struct sample_round stamped = *round;
    stamped.time = sampler->ticks.items[0].time;
    sampler->sink.sink.take_round(&sampler->sink.sink, &stamped);
}

static void dictionary_init(struct sampler *sampler)
{
    profile_sink_init(&sampler->sink, sampler->settings);
    round_driver_init(&sampler->driver, sampler->settings, sampler->capturer, sampler->sink.profile,
                      &sampler->stamper);
}

static void dictionary_deinit(struct sampler *sampler)
{
    round_driver_deinit(&sampler->driver);
    profile_sink_deinit(&sampler->sink);
}

struct sampler *sampler_load(const struct sample_settings *settings, struct error *error)
{
    struct capturer *capturer =
        live_capturer_create(&settings->capture, settings->rounds == 1, error);
    if (!capturer)
        return NULL;
    struct sampler *sampler = xmalloc(sizeof(*sampler));
    *sampler = (struct sampler){.stamper.take_round = stamp_round,
                                .settings = settings,
                                .catalog.options = &settings->debug,
                                .capturer = capturer,
                                .command_fd = -1,
                                .exit_request_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    dictionary_init(sampler);
    return sampler;
}

struct sampler *sampler_attach(struct sampler *sampler, struct error *error)
{
    if (!sampler)
        return NULL;
    sigset_t child = signal_set(SIGCHLD, 0);
    pthread_sigmask(SIG_BLOCK, &child, NULL);
    task_reserve_descriptors(0);

    const struct sample_settings *settings = sampler->settings;
    const struct process_choice *processes = &settings->capture.processes;
    if (processes->command)
        sampler->command_fd = (int)syscall(SYS_pidfd_open, processes->command, 0);
    if (!live_capturer_attach(sampler->capturer, processes, &sampler->catalog, error)) {
        sampler_destroy(sampler);
        return NULL;
    }
    /* This cannot wait for the first round, as the process may have ended by then. */
    if (settings->identify_program)
        note_program(sampler);
    if (settings->rounds != 1)
        task_reserve_descriptors(sampler->capturer->first_thread_count * 3 / 2 + 64);
    return sampler;
}

struct sampler *sampler_create(const struct sample_settings *settings, struct error *error)
{
    return sampler_attach(sampler_load(settings, error), error);
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    dictionary_deinit(sampler);
    live_capturer_destroy(sampler->capturer);
    catalog_deinit(&sampler->catalog);
    close_descriptor(&sampler->exit_request_fd);
    close_descriptor(&sampler->command_fd);
    free(sampler->ticks.items);
    quotas_deinit(&sampler->quotas);
    free(sampler);
}

/* Returns false if the worker is to exit first. */
static bool sleep_until(struct sampler *sampler, int64_t due)
{
    for (;;) {
        if (sampler->exit_requested || live_capturer_needs_new_thread(sampler->capturer))
            return false;
        if (clock_now() >= due)
            return true;
        live_capturer_sleep(sampler->capturer, due, sampler->exit_request_fd);
    }
}

/* A round stands for the ticks that were dropped after it, or else slow rounds would count for too
 * little. But a number of rounds that was asked for are all real ones, and a hook is shown only
 * those. */
static uint64_t count_repeats(struct sampler *sampler)
{
    const struct sample_settings *settings = sampler->settings;
    if (settings->rounds || !settings->interval || sampler->hooks.take_round ||
        !sampler->driver.samples.count)
        return 0;
    schedule_next(&sampler->schedule, clock_now());
    const struct open_tick *ticks = sampler->ticks.items;
    uint64_t dropped =
        (sampler->ticks.count > 1 ? ticks[1].number : sampler->schedule.tick) - ticks->number - 1;
    return dropped <= (uint64_t)(LONGEST_REPEAT / settings->interval) ? dropped : 0;
}

static void close_tick(struct sampler *sampler)
{
    size_t running = 0;
    for (size_t i = sampler->driver.carried.count; i < sampler->driver.samples.count; i++)
        running += sampler->driver.samples.items[i].context.state == STATE_RUNNING;
    struct open_tick *ticks = sampler->ticks.items;
    skew_add_round(&sampler->skew, ticks->number, (double)running);
    for (uint64_t left = count_repeats(sampler); left; left--) {
        ticks->time += sampler->settings->interval / MICROSECOND;
        round_repeat(&sampler->driver);
        skew_add_round(&sampler->skew, ++ticks->number, (double)running);
    }
    memmove(ticks, ticks + 1, --sampler->ticks.count * sizeof(*ticks));
}

/* Opens the round that is due. Returns whether it is the last of the run. */
static bool take_tick(struct sampler *sampler)
{
    VEC_PUSH(sampler->ticks,
             (struct open_tick){sampler->schedule.tick, clock_steady(sampler->epoch)});
    schedule_take(&sampler->schedule);
    return sampler->rounds + sampler->ticks.count == sampler->settings->rounds;
}

/* When the round after those that are open is due, or SCHEDULE_OVER. */
static int64_t next_tick(struct sampler *sampler)
{
    const struct sample_settings *settings = sampler->settings;
    bool is_wanted = !settings->rounds || sampler->rounds + sampler->ticks.count < settings->rounds;
    return is_wanted && settings->interval && !sampler->exit_requested && !sampler->is_paused
               ? schedule_next(&sampler->schedule, clock_now())
               : SCHEDULE_OVER;
}

/*
 * Takes the oldest open round to its end. If that waits for a thread to stop, later rounds are read
 * at their ticks meanwhile. Returns false if this worker must exit first.
 */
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
    close_tick(sampler);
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
        if (sampler->hooks.take_round && sampler->rounds > before &&
            !sampler->hooks.take_round(sampler->hook_arg, sampler->sink.profile, &sampler->catalog))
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
    eventfd_read(sampler->exit_request_fd, &unused);
    sampler->exit_requested = sampler->exited = false;

    /* The worker inherits this mask, so that signals from outside go to the caller's thread. */
    sigset_t blocked = signal_set(SIGINT, SIGTERM, SIGHUP, SIGTSTP, 0), before,
             fence = signal_set(FENCE_SIGNAL, 0);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    pthread_sigmask(SIG_UNBLOCK, &fence, NULL);
    int error = pthread_create(worker, NULL, work, sampler);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

static bool end_requested(const struct sampler *sampler)
{
    pid_t command = sampler->settings->capture.processes.command;
    return interrupt_requested() || (command && command_has_ended(command));
}

/* Waits for the worker to exit, and asks it to if a signal comes. Returns false if it is stuck. */
static bool await_worker(struct sampler *sampler)
{
    struct watchdog watchdog = {.next_check = clock_now() + WATCHDOG_TICK};
    while (!sampler->exited) {
        if (!sampler->exit_requested &&
            (end_requested(sampler) || interrupt_suspension_requested())) {
            sampler->exit_requested = true;
            eventfd_write(sampler->exit_request_fd, 1);
        }
        struct pollfd events[] = {
            {.fd = interrupt_descriptor(), .events = POLLIN},
            {.fd = sampler->exit_requested ? -1 : sampler->command_fd, .events = POLLIN}};
        eventfd_t unused;
        if (poll(events, COUNT_OF(events), WATCHDOG_TICK / MILLISECOND) > 0)
            eventfd_read(events[0].fd, &unused);
        bool is_urgent = live_capturer_holds_threads(sampler->capturer) ||
                         sampler->exit_requested ||
                         clock_now() > schedule_deadline(&sampler->schedule);
        if (watchdog_finds_stuck(&watchdog, sampler->busy_worker, is_urgent))
            return false;
        if (sampler->hooks.attend && !sampler->exited)
            sampler->hooks.attend(sampler->hook_arg,
                                  &(struct progress){sampler->rounds, sampler->samples,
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
    sampler->epoch = sampler->settings->is_sliced ? sampler->settings->epoch : clock_epoch();
    if (!sampler->settings->is_sliced || !sampler->schedule.start)
        schedule_init(&sampler->schedule, sampler->settings, sampler->began);
    sampler->dropped_before = sampler->schedule.dropped;
    sampler->skew = (struct skew){0};
    quotas_deinit(&sampler->quotas);
    if (sampler->settings->capture.queueing && sampler->settings->rounds != 1)
        quotas_watch(&sampler->quotas, sampler->capturer->principal);
    sampler->cpu_before = clock_read(CLOCK_PROCESS_CPUTIME_ID);
}

bool sampler_run(struct sampler *sampler, const struct sampler_hooks *hooks, void *arg,
                 struct error *error)
{
    sampler->hooks = hooks ? *hooks : (struct sampler_hooks){0};
    sampler->hook_arg = arg;
    if (!sampler->settings->is_sliced || !sampler->began)
        begin_run(sampler);
    sampler->is_paused = false;
    int cause;
    do {
        pthread_t worker;
        interrupt_hold_suspension(true);
        if ((cause = start_worker(sampler, &worker)))
            break;
        if (!await_worker(sampler)) {
            give_up_worker(sampler, worker);
            break;
        }
        pthread_join(worker, NULL);
        /* Ctrl-Z may take effect only between rounds, when no thread of the target is held. */
        if (!sampler->ticks.count)
            interrupt_hold_suspension(false);
    } while (!sampler->finished && (sampler->ticks.count || !end_requested(sampler)));

    sampler->elapsed = clock_now() - sampler->began;
    sampler->cpu_time = MAX(clock_read(CLOCK_PROCESS_CPUTIME_ID) - sampler->cpu_before, 0);
    if (!sampler->is_stuck)
        live_capturer_conclude(sampler->capturer);
    if (!sampler->settings->is_sliced)
        warn_of_skew(sampler);
    return !cause || fail(error, "cannot start the sampling thread: %s", strerror(cause));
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

const char *sampler_program(const struct sampler *sampler)
{
    return sampler->program.name;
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

static bool sampled_whole_command(const struct sampler *sampler)
{
    const struct sample_settings *settings = sampler->settings;
    pid_t command = settings->capture.processes.command;
    return command && !settings->recurs && !interrupt_requested() && !sampler->is_stuck &&
           (command_has_ended(command) || !live_capturer_has_processes(sampler->capturer));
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
    run->is_whole_command = sampled_whole_command(sampler);
    run->dropped_ticks = (int64_t)(sampler->schedule.dropped - sampler->dropped_before);
    run->pauses = (int64_t)pauses->count;
    run->median_pause = pauses_median(pauses);
    run->longest_pause = pauses->longest;
    quotas_find_tightest(&sampler->quotas, &run->cpu_quota, &run->throttled);
    return profile;
}

void sampler_summarize(const struct sampler *sampler, const struct profile *run, bool with_hints,
                       struct text *lines)
{
    summary_spell(run, &sampler->sink.stats, sampler->capturer, &sampler->catalog,
                  sampler->settings->tasks, lines);
    if (with_hints)
        summary_add_hints(run, &sampler->catalog, &sampler->settings->capture.processes,
                          sampler->capturer->principal, lines);
    if (with_hints && sampler->driver.interner.met_nameless_jit)
        text_add(lines, "[jit] frames are code that /tmp/perf-PID.map does not name; see pmp(1)\n");
}

bool sampler_clear(struct sampler *sampler, bool is_good_time)
{
    profile_sink_clear(&sampler->sink);
    sampler->capturer->pauses = (struct pauses){0};
    sampler->rounds = sampler->samples = sampler->samples_of_others = 0;
    sampler->began = 0;

    const struct profile *dictionary = sampler->sink.profile;
    size_t entries = dictionary->tallies.count + dictionary->strings.count +
                     dictionary->waits.count + dictionary->nodes.count / 8;
    size_t most = MOST_ENTRIES + ENTRIES_PER_THREAD * sampler->driver.samples.count;
    if (entries < most * (is_good_time ? 1 : 3))
        return false;
    dictionary_deinit(sampler);
    dictionary_init(sampler);
    return true;
}
