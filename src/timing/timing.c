#include "timing/timing.h"

#include "capture/ptrace/launch.h"
#include "record/live_run.h"
#include "target/command.h"
#include "timing/output.h"
#include "timing/probes.h"
#include "timing/slow_calls.h"
#include "timing/unfinished.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"
#include "util/spell.h"

#include <stdlib.h>

#define TICK (10 * MILLISECOND)
#define SCAN (100 * MILLISECOND) /* for processes that have come, gone or called exec */
#define BURST (2 * SECOND)       /* the budget of this long may be spent at once */

struct timing {
    const struct timing_request *request;
    struct functions *functions;
    struct timer *timer;
    struct catalog catalog;
    struct rules rules;
    struct process_set processes;
    struct probes probes;
    struct slow_calls slow;
    struct last_round last_round;
    struct timing_result result;

    struct intern targets;        /* a struct timed_process for each pid */
    uint32_t forks, thread_execs; /* the timer's counts, as of the last scan */
    struct spending spent;        /* as of the last tick */
    double credit;                /* what the probes may still cost, in nanoseconds */
};

/* All zeros for a process that is not being timed. */
struct timed_process {
    unsigned planned_for; /* the generation of its space at the last planning */
    probe_list plan;      /* the probes that have yet to be placed */
    bool has_had_probes;
};

static struct timed_process *timed_of(struct timing *timing, const struct live_process *live)
{
    return intern_slot(&timing->targets, &live->process.pid, sizeof(pid_t), NULL);
}

/* A process is planned anew whenever its code has changed, as by dlopen or exec. */
static bool plan_process(struct timing *timing, struct live_process *live, struct error *error)
{
    struct timed_process *timed = timed_of(timing, live);
    struct space *space = &live->process.space;
    if (timed->planned_for == space->generation)
        return true;
    if (!timed->planned_for)
        timer_add_target(timing->timer, live->process.pid);
    timed->planned_for = space->generation;
    if (plan_probes(timing->functions, space, &timing->rules, &timed->plan, error))
        return true;
    timed->plan.count = 0;
    return false;
}

/* Brings a process's probes up to date. That it ends meanwhile is no failure. */
static bool probe_process(struct timing *timing, struct live_process *live, struct error *error)
{
    struct timed_process *timed = timed_of(timing, live);
    bool good = plan_process(timing, live, error);
    if (timing->request->settings.slower)
        slow_calls_include(&timing->slow, &live->process);
    if (timed->plan.count && (good = probes_place(&timing->probes, live, &timed->plan, error))) {
        bool is_late = timing->timer->control->is_on, is_new = !timed->has_had_probes;
        timing->result.processes += is_new;
        timing->result.late_processes += is_late && is_new;
        timing->result.has_late_code |= is_late && !is_new && timed->plan.count;
        timed->has_had_probes = true;
    }
    timed->plan.count = 0;
    if (!good && !live_target_find_thread(&live->live))
        error_clear(error);
    return !error_is_set(error);
}

/* No process is touched unless every function can be timed in all. */
static bool begin(struct timing *timing, struct error *error)
{
    VEC_FOR (entry, timing->processes.processes)
        if (!plan_process(timing, entry->process, error))
            return false;
    if (!functions_are_found(timing->functions, error) ||
        !probes_init(&timing->probes, timing->timer, (unsigned)timing->functions->names.count + 1,
                     error))
        return false;
    last_round_init(&timing->last_round, timing->request->sample);
    VEC_FOR (entry, timing->processes.processes)
        if (!probe_process(timing, entry->process, error))
            return false;
    timing->timer->control->slower = (uint64_t)timing->request->settings.slower;
    timing->timer->control->is_on = true;
    return true;
}

static void follow_process(struct timing *timing, struct live_process *live)
{
    struct process *process = &live->process;
    struct space *space = &process->space;
    struct timed_process *timed = timed_of(timing, live);
    live->is_gone = !live_target_find_thread(&live->live);
    if (live->is_gone) {
        probes_drop_process(&timing->probes, process->pid);
        timer_remove_target(timing->timer, process->pid);
        slow_calls_exclude(&timing->slow, process->pid);
        *timed = (struct timed_process){.plan = timed->plan};
        return;
    }
    if (timing->thread_execs && timer_saw_thread_exec(timing->timer, process->pid)) {
        probes_note_thread_exec(&timing->probes, process->pid);
        timed->planned_for = 0;
    }
    space->needs_reset |= space->target->ops->has_called_exec(space->target);
    space->needs_refresh |= space_is_due_refresh(space);
    AUTO_ERROR struct error error = {0};
    if (!process_begin_round(process) && !probe_process(timing, live, &error))
        message_warn("some calls of process %d are missed: %s", process->pid, error.lines.items[0]);
}

/* Returns whether any process is left. */
static bool follow_processes(struct timing *timing)
{
    bool is_any_left = false;
    uint32_t forks = timing->timer->control->forks;
    timing->thread_execs = timing->timer->control->thread_execs;
    process_set_update(&timing->processes, UINT64_MAX);
    VEC_FOR (entry, timing->processes.processes) {
        follow_process(timing, entry->process);
        is_any_left |= !entry->process->is_gone;
    }
    if (forks != timing->forks)
        probes_sweep(&timing->probes);
    timing->forks = forks;
    return is_any_left;
}

static double full_credit(const struct timing *timing)
{
    int64_t duration = timing->request->sample->duration;
    return timing->request->settings.budget / 100 *
           (double)(duration ? MIN(duration, BURST) : BURST);
}

/* Returns false if the probes must come off. */
static bool mind_budget(struct timing *timing, int64_t span, int64_t elapsed)
{
    double budget = timing->request->settings.budget;
    struct spending before = timing->spent, now = timer_read_spending(timing->timer);
    double cost = (double)(now.all - before.all);
    timing->spent = now;
    timing->credit = MIN(timing->credit + budget / 100 * (double)span, full_credit(timing)) - cost;
    if (timing->credit >= 0)
        return true;
    if (timing->timer->control->follows_jumps && 2 * now.wasted > now.all) {
        probes_drop_far(&timing->probes);
        probes_take_off(&timing->probes);
        message_warn(
            "after %s, tail calls were no longer followed: their callees are called too often for the budget",
            spell_time(elapsed).text);
        timing->spent = timer_read_spending(timing->timer);
        timing->credit = full_credit(timing) / 2;
        return true;
    }
    message_warn(
        "the probes were taken off after %s: they cost the target %.0f%% of a CPU, and --budget is %g",
        spell_time(elapsed).text, 100 * cost / (double)MAX(span, 1), budget);
    return false;
}

static bool is_to_end(pid_t command)
{
    return interrupt_requested() || interrupt_suspension_requested() ||
           (command && command_has_ended(command));
}

/* Returns when the timer is off. */
static void run(struct timing *timing, int64_t began)
{
    const struct sample_settings *sample = timing->request->sample;
    int64_t slower = timing->request->settings.slower, last = began, scanned = began,
            end = sample->duration ? began + sample->duration : INT64_MAX;
    /* A statement must be read while its call lasts. */
    int64_t tick = slower && sample->capture.statements != STATEMENTS_NONE
                       ? MIN(MAX(slower / 2, 2 * MILLISECOND), TICK)
                       : TICK;
    bool is_any_left = true;
    timing->credit = full_credit(timing);
    for (int64_t now = began;
         is_any_left && now < end && !is_to_end(sample->capture.processes.command);) {
        interrupt_sleep(MIN(tick, end - now));
        now = clock_now();
        if (!mind_budget(timing, now - last, now - began))
            break;
        last = now;
        if (slower)
            slow_calls_collect(&timing->slow);
        if (now - scanned >= SCAN || timing->thread_execs != timing->timer->control->thread_execs) {
            scanned = now;
            is_any_left = follow_processes(timing);
        }
        if (timing->probes.spent.count > timing->probes.processes.count + 2)
            probes_take_off(&timing->probes);
    }
    pid_t command = sample->capture.processes.command;
    if (is_any_left && !interrupt_suspension_requested() &&
        !(command && command_has_ended(command))) {
        last_round_take(&timing->last_round);
    }
    timing->timer->control->is_on = false;
}

static void conclude(struct timing *timing, int64_t began)
{
    struct timing_result *result = &timing->result;
    result->ended = clock_now();
    result->elapsed = result->ended - began;
    result->forks = timing->timer->control->forks;
    result->spent = timer_read_spending(timing->timer).all;
    probes_drop_all(&timing->probes);
    probes_take_off(&timing->probes);
    interrupt_hold_suspension(false);
    slow_calls_collect(&timing->slow);
    process_set_conclude(&timing->processes);
    for (unsigned number = 1; number <= timing->functions->names.count; number++) {
        VEC_PUSH(result->functions,
                 (struct timed_function){.name = timing->functions->names.items[number - 1]});
        struct timed_function *function = &result->functions.items[number - 1];
        timer_read_sums(timing->timer, number, &function->sums);
        functions_remark(timing->functions, number, &function->remarks);
    }
    unfinished_count(&timing->last_round, timing->timer, timing->functions, result);
}

static void timing_deinit(struct timing *timing)
{
    probes_deinit(&timing->probes);
    last_round_deinit(&timing->last_round);
    timing_result_deinit(&timing->result);
    slow_calls_deinit(&timing->slow);
    process_set_deinit(&timing->processes);
    rules_deinit(&timing->rules);
    catalog_deinit(&timing->catalog);
    for (uint32_t id = 0; id < timing->targets.count; id++)
        free(((struct timed_process *)intern_value(&timing->targets, id))->plan.items);
    intern_deinit(&timing->targets);
}

/* The command, if there is one, is held at its entry. Returns whether it was let go. */
static bool time_targets(struct timing *timing, struct error *error)
{
    const struct timing_request *request = timing->request;
    pid_t command = request->sample->capture.processes.command;
    timing->catalog.options = &request->sample->debug;
    rules_init(&timing->rules);
    intern_init(&timing->targets, sizeof(struct timed_process));
    slow_calls_init(&timing->slow, timing->timer, &timing->processes, request->sample);
    live_run_prepare(request->sample);
    task_reserve_descriptors(0);
    if (!process_set_init(&timing->processes, &request->sample->capture, &timing->catalog, error))
        return false;
    /* A pmp that is suspended could not mind the budget. */
    interrupt_hold_suspension(true);
    if (!begin(timing, error))
        return false;
    int64_t began = clock_now();
    if (request->says_start)
        message_note("Timing for %s. Ctrl-C ends this sooner.",
                     spell_time(request->sample->duration).text);
    if (command) {
        interrupt_leave_terminal_to_child();
        launch_release(command);
    }
    run(timing, began);
    conclude(timing, began);
    AUTO_PROFILE struct profile *stacks = slow_calls_make_run(&timing->slow);
    timing_write(request, &timing->result, stacks, error);
    return true;
}

int time_calls(const struct timing_request *request)
{
    AUTO_ERROR struct error error = {0};
    CLEANUP(functions_deinit) struct functions functions;
    if (!functions_init(&functions, request->functions, &error))
        return error_report(&error);
    CLEANUP(timer_deinit) struct timer timer;
    if (!timer_init(&timer, functions.names.count, &error)) {
        error_prefix(&error, "cannot use BPF, which pmp time needs");
        return error_report(&error);
    }
    pid_t child = request->command ? launch_held(request->command) : 0;
    if (child < 0)
        return command_report_failure(request->command[0], child);
    if (child && command_has_ended(child)) {
        message_error("%s ended before its own code began, so nothing was timed",
                      request->command[0]);
        return command_await(child, EXIT_FAILURE);
    }
    request->sample->capture.processes.command = child;

    CLEANUP(timing_deinit)
    struct timing timing = {.request = request, .functions = &functions, .timer = &timer};
    bool has_run = time_targets(&timing, &error);
    int status = error_report(&error);
    if (child && !has_run)
        launch_cancel(child);
    return child && has_run ? command_await(child, status) : status;
}
