#include "record/loop.h"

#include "symbol/debuginfod.h"
#include "target/command.h"
#include "target/process_identity.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#define NEVER INT64_MAX
/* How often to look for the end of a command, and for a name among all processes. */
#define COMMAND_POLL (100 * MILLISECOND)
#define NAME_POLL (250 * MILLISECOND)
/* How soon to make a sampler again after a failure. Each try may load the BPF program. */
#define RETRY_INTERVAL SECOND

void loop_prepare(const struct sample_settings *settings)
{
    if (settings->debug.debuginfod)
        debuginfod_prepare();
    interrupt_catch();
}

/* Returns false if pmp is to end first. */
static bool wait_until(const struct loop *loop, int64_t due)
{
    const struct loop_sink *sink = &loop->sink;
    pid_t command = loop->settings->capture.processes.command;
    while (!interrupt_requested() && !(command && command_has_ended(command))) {
        int64_t left = due - clock_now();
        if (left <= 0)
            return true;
        interrupt_sleep(command ? MIN(left, COMMAND_POLL) : left);
        if (sink->hooks.attend)
            sink->hooks.attend(sink->arg, NULL);
    }
    return false;
}

/* Returns NULL if the target is not there, and then sets *retry to when to try again. */
static struct sampler *find_target(const struct loop *loop, const identity_list *identities,
                                   int64_t *retry)
{
    struct process_choice *processes = &loop->settings->capture.processes;
    identities_drop_ended(identities, &processes->pids);
    *retry = NEVER;
    if (!names_target(processes) && !processes->command)
        return NULL;
    if (loop->on_loss == LOSS_IS_EXPECTED && !finder_sees_any(&processes->query)) {
        *retry = clock_now() + NAME_POLL;
        return NULL;
    }
    message_skip_repeats();
    struct error error = {0};
    struct sampler *sampler = sampler_create(loop->settings, &error);
    if (loop->on_loss == LOSS_IS_EXPECTED)
        error_report_as_warning(&error);
    else
        error_report(&error);
    if (query_is_set(&processes->query))
        *retry = clock_now() + RETRY_INTERVAL;
    return sampler;
}

/* How long a run may last that starts now, or 0 for no limit. `next` is when another is due. */
static int64_t run_duration(const struct loop *loop, int64_t now, int64_t next, int64_t end)
{
    const struct sample_settings *settings = loop->settings;
    /* If a run's rounds fit into a period, it gets all of them even if it starts a little late. */
    bool rounds_fit = settings->rounds &&
                      (double)settings->rounds * (double)settings->interval <= (double)loop->every;
    int64_t until = loop->run_length ? now + loop->run_length : rounds_fit ? NEVER : next;
    until = MIN(until, end);
    return until == NEVER ? 0 : MAX(until - now, 1);
}

/* Runs the sampler, through any pauses. Returns what the sink wants next. */
static enum loop_next take_run(const struct loop *loop, struct sampler *sampler,
                               struct error *error)
{
    const struct loop_sink *sink = &loop->sink;
    for (;;) {
        sampler_run(sampler, &sink->hooks, sink->arg, error);
        struct sampler_status status = sampler_status(sampler);
        enum loop_next next = sink->take_run(sink->arg, sampler, error);
        if (error_is_set(error))
            return LOOP_END;
        if (next != LOOP_GO_ON || !status.was_paused || !status.has_targets)
            return next;
    }
}

/* When to go on after a run, or NEVER. */
static int64_t due_after_run(const struct loop *loop, bool is_lost, int64_t next)
{
    if (!is_lost)
        return loop->run_length ? clock_now() : next;
    if (loop->on_loss == LOSS_ENDS_LOOP || !query_is_set(&loop->settings->capture.processes.query))
        return NEVER;
    /* A quick restart is not worth an error. */
    return clock_now() + (loop->on_loss == LOSS_IS_REPORTED ? RETRY_INTERVAL : 0);
}

bool loop_run(const struct loop *loop, struct sampler *sampler, struct error *error)
{
    struct sample_settings *settings = loop->settings;
    /* The id of a process that ends can pass to another, which must not be sampled in its place. */
    AUTO_FREE identity_list identities = {0};
    if (loop->every || loop->on_loss != LOSS_ENDS_LOOP)
        identities_take(&identities, &settings->capture.processes.pids);
    int64_t start = clock_now(), end = settings->duration ? start + settings->duration : NEVER;

    for (int64_t now = start; now < end; now = clock_now()) {
        int64_t next = loop->every ? now + loop->every - (now - start) % loop->every : NEVER;
        int64_t due = NEVER;
        if (!sampler)
            sampler = find_target(loop, &identities, &due);
        if (sampler) {
            settings->duration = run_duration(loop, now, next, end);
            enum loop_next wanted = take_run(loop, sampler, error);
            struct sampler_status status = sampler_status(sampler);
            if (status.is_stuck)
                return false;
            bool is_lost = !status.has_targets || wanted == LOOP_TARGET_REPLACED;
            due = wanted == LOOP_END ? NEVER : due_after_run(loop, is_lost, next);
            if (is_lost || loop->every) {
                sampler_destroy(sampler);
                sampler = NULL;
            }
        }
        if (due == NEVER || MIN(due, next) >= end || !wait_until(loop, MIN(due, next)))
            break;
    }
    sampler_destroy(sampler);
    return true;
}
