#include "sample/round.h"

#include "capture/syscall_restart.h"
#include "wait/postgres_blockers.h"
#include "wait/resumed_call.h"
#include "wait/sessions.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* A call that went on as restart_syscall, and whose own number nothing tells. */
enum { UNKNOWN_CALL = -2 };

/* What the driver remembers of a thread. */
struct thread_history {
    struct sample last;            /* with no holder in its wait */
    uint64_t last_round;           /* of that sample, or 0 */
    bool has_stack;                /* that sample's is one that CAPTURE_UNCHANGED can refer to */
    uint32_t asleep_wait;          /* what it waited for when that stack was copied */
    struct task_counters counters; /* at that sample */
    struct walk_memory walks;
    /* The last call other than restart_syscall that it was seen in; only its number, SP and PC. */
    struct system_call call;
};

void round_driver_init(struct round_driver *driver, const struct sample_settings *settings,
                       struct capturer *capturer, struct profile *dictionary,
                       struct sample_sink *sink)
{
    *driver = (struct round_driver){
        .settings = settings,
        .capturer = capturer,
        .sink = sink,
        .interner = {.dictionary = dictionary, .keeps_addresses = settings->timeline},
        .histories.value_size = sizeof(struct thread_history)};
    resolver_init(&driver->resolver);
    wait_classifier_init(&driver->classifier, dictionary);
    lock_holders_init(&driver->holders, capturer, dictionary);
    mysql_blockers_init(&driver->mysql_blockers);
    wakings_init(&driver->wakings);
}

void round_driver_deinit(struct round_driver *driver)
{
    resolver_deinit(&driver->resolver);
    wait_classifier_deinit(&driver->classifier);
    lock_holders_deinit(&driver->holders);
    mysql_blockers_deinit(&driver->mysql_blockers);
    wakings_deinit(&driver->wakings);
    thread_map_deinit(&driver->histories);
    thread_map_deinit(&driver->processes);
    free(driver->interner.last.items);
    free(driver->samples.items);
    free(driver->delays.items);
}

/* What to ask of the capturer after that result. */
static struct capture_feedback decide_retry(const struct capture *capture,
                                            enum resolution resolution,
                                            const struct resolver *resolver)
{
    const struct capture_request *request = &capture->request;
    bool wants_more =
        resolution != RESOLVED && !(resolution == NEEDS_REGISTERS && request->needs_registers);
    bool may_retry = request->attempt + 1 < MOST_ATTEMPTS;
    /* A stack that was cut short by a passing trouble deserves a new try in the next round. */
    bool is_passing = resolver->walk.end == WALK_UNMAPPED || (wants_more && !may_retry) ||
                      resolution == STALE_MAP;
    return (struct capture_feedback){
        .hints = resolver->hints,
        .may_reuse = !is_passing,
        .again = wants_more && may_retry,
        .request = {request->attempt + 1, request->needs_registers || resolution == NEEDS_REGISTERS,
                    resolution == NEEDS_REGISTERS || resolution == TORN}};
}

/* After anybody's stop, a timed wait goes on as restart_syscall. */
static long original_call(struct thread_history *history, struct space *space,
                          const struct captured_stack *stack, const struct walk *walk)
{
    const uint64_t *registers = stack->copy.registers.value;
    if (stack->call == NO_SYSTEM_CALL)
        return NO_SYSTEM_CALL;
    if (stack->call != SYS_restart_syscall)
        history->call = (struct system_call){
            .number = stack->call, .sp = registers[CPU_SP], .pc = registers[CPU_PC]};
    if (history->call.sp == registers[CPU_SP] && history->call.pc == registers[CPU_PC])
        return history->call.number;
    if (!walk->frames.count)
        return UNKNOWN_CALL;

    struct system_call spelled = {.number = resumed_call_number(space, &stack->copy, walk)};
    return restart_is_unseen(&spelled) ? spelled.number : UNKNOWN_CALL;
}

/* If the thread ran while its session was read, that is of no one instant, and its text may be
 * torn. */
static void fill_in_session(struct round_driver *driver, const struct captured_stack *stack,
                            struct sample *sample)
{
    if (stack->is_torn || stack->is_bare)
        return;
    sample->context.session = session_enter(driver->interner.dictionary, stack->session,
                                            driver->settings->capture.statements);
    sample->session.address = stack->session->address;
    sample->session.began = stack->session->began;
}

/* Returns false if the thread is to be captured again instead. */
static bool fill_from_stack(struct round_driver *driver, struct process *process,
                            const struct capture *capture, struct thread_history *history,
                            struct sample *sample)
{
    struct resolver *resolver = &driver->resolver;
    const struct walk *walk = &resolver->walk;
    enum resolution resolution = resolve(resolver, &process->space, capture, &history->walks);
    struct capture_feedback feedback = decide_retry(capture, resolution, resolver);
    history->has_stack = false;
    if (driver->capturer->ops->take_feedback(driver->capturer, capture, &feedback))
        return false;

    sample->is_truncated = walk->end != WALK_ROOT;
    sample->stack = stack_interner_add(&driver->interner, &process->space, walk);
    if (capture->stack->kernel)
        sample->stack =
            stack_interner_add_kernel(&driver->interner, capture->stack->kernel, sample->stack);
    long call = original_call(history, &process->space, capture->stack, walk);
    if (call != NO_SYSTEM_CALL)
        sample->context.syscall =
            profile_add_string(driver->interner.dictionary, syscall_name(call));
    if (driver->settings->capture.waits)
        sample->context.wait = wait_classify(&driver->classifier, process, capture, walk, call);
    if (capture->stack->session)
        fill_in_session(driver, capture->stack, sample);
    history->has_stack = true;
    history->asleep_wait = sample->context.wait;
    return true;
}

/* Returns false if the stack is not known any more, and so must be captured again. */
static bool fill_from_history(struct round_driver *driver, const struct capture *capture,
                              const struct thread_history *history, struct sample *sample)
{
    if (!history->has_stack) {
        sample->stack = stack_interner_add_label(&driver->interner, LABEL_TRUNCATED);
        sample->is_truncated = true;
        return !driver->capturer->ops->take_feedback(
            driver->capturer, capture,
            &(struct capture_feedback){.again = true, .request = capture->request});
    }
    sample->stack = history->last.stack;
    sample->is_truncated = history->last.is_truncated;
    sample->context.syscall = history->last.context.syscall;
    sample->context.session = history->last.context.session;
    sample->session = history->last.session;
    sample->context.wait = capture->state == STATE_RUNNING ? NO_WAIT : history->asleep_wait;
    return true;
}

static struct cpu_interval interval_since(const struct thread_history *history,
                                          const struct capture *capture)
{
    const struct task_counters *before = &history->counters, *now = &capture->counters;
    /* The times fall if an exec has given this id to another thread, and after a late retry. */
    if (!before->run_time || capture->time <= history->last.time ||
        now->run_time < before->run_time || now->wait_time < before->wait_time ||
        now->switches < before->switches)
        return (struct cpu_interval){0};
    return (struct cpu_interval){.span = (uint64_t)(capture->time - history->last.time),
                                 .on_cpu = now->run_time - before->run_time,
                                 .queued = now->wait_time - before->wait_time,
                                 .slices = now->switches - before->switches};
}

/* Names seldom change, and to compare one is cheaper than to look it up. */
static uint32_t add_name(struct profile *dictionary, const char *name, uint32_t last)
{
    return strcmp(profile_string(dictionary, last), name) == 0
               ? last
               : profile_add_string(dictionary, name);
}

static void take_capture(struct round_driver *driver, const struct capture *capture)
{
    struct profile *dictionary = driver->interner.dictionary;
    struct process *process = driver->capturer->ops->process(driver->capturer, capture->pid);
    bool is_new;
    struct thread_history *history = thread_map_get(&driver->histories, capture->tid, &is_new);
    const struct context *last = &history->last.context;
    struct sample sample = {
        .context = {.pid = capture->pid,
                    .tid = capture->tid,
                    .process = add_name(dictionary, process->name, last->process),
                    .name = add_name(dictionary, capture->name, last->name),
                    .state = (uint16_t)capture->state,
                    .activity = capture->state == STATE_RUNNING ? (uint16_t)capture->activity
                                                                : ACTIVITY_UNKNOWN},
        .method = capture->method,
        .time = capture->time,
        .cpu = interval_since(history, capture)};
    if (capture->method == CAPTURE_UNREAD) {
        sample.stack = stack_interner_add_label(&driver->interner, capture->label);
        sample.is_truncated = strcmp(capture->label, LABEL_TRUNCATED) == 0;
        history->has_stack = false;
    } else if (capture->stack ? !fill_from_stack(driver, process, capture, history, &sample)
                              : !fill_from_history(driver, capture, history, &sample)) {
        return;
    }

    if (sample.session.began && (profile_session(dictionary, sample.context.session)->flags &
                                 (SESSION_IN_STATEMENT | SESSION_IN_TRANSACTION)))
        session_note_time(dictionary, sample.context.session, sample.session.began,
                          driver->round.time);
    bool waits_on = history->last_round && history->last_round + 1 == driver->number &&
                    capture->state != STATE_RUNNING && sample.stack == history->last.stack;
    sample.streak = waits_on ? history->last.streak + 1 : 1;
    if (!driver->samples.count ||
        driver->samples.items[driver->samples.count - 1].context.pid != capture->pid) {
        thread_map_get(&driver->processes, capture->pid, &is_new);
        driver->round.new_processes += is_new;
    }
    driver->round.new_threads += !history->last_round;
    history->last = sample;
    history->last_round = driver->number;
    history->counters = capture->counters;
    if (driver->settings->capture.waits)
        lock_holders_note(&driver->holders, capture, driver->samples.count);
    VEC_PUSH(driver->samples, sample);
}

static bool finds_wakers(const struct round_driver *driver)
{
    return driver->settings->capture.wakers && driver->capturer->ops->next_waking;
}

static void collect_delays(struct round_driver *driver)
{
    struct capturer *capturer = driver->capturer;
    driver->delays.count = 0;
    for (struct thread_delays delays; capturer->ops->next_delays(capturer, &delays);)
        VEC_PUSH(driver->delays, delays);
    driver->round.delays = driver->delays.items;
    driver->round.delay_count = driver->delays.count;
}

void round_begin(struct round_driver *driver, bool is_last)
{
    driver->is_open = true;
    driver->number++;
    driver->samples.count = 0;
    driver->round =
        (struct sample_round){.time = driver->capturer->ops->begin_round(driver->capturer, is_last),
                              .has_single_delays = driver->capturer->kind == CAPTURED_BY_BPF};
    if (finds_wakers(driver))
        wakings_collect(&driver->wakings, driver->capturer, &driver->resolver, &driver->interner,
                        driver->settings->capture.statements);
    if (driver->settings->capture.delays && driver->capturer->ops->next_delays)
        collect_delays(driver);
}

void round_collect(struct round_driver *driver)
{
    for (struct capture *capture; (capture = driver->capturer->ops->next(driver->capturer));) {
        take_capture(driver, capture);
        capture_destroy(capture);
    }
}

static void give_to_sink(struct round_driver *driver)
{
    driver->round.samples = driver->samples.items;
    driver->round.count = driver->samples.count;
    driver->sink->take_round(driver->sink, &driver->round);
}

static void find_holders(struct round_driver *driver)
{
    struct server_round round = {driver->capturer, driver->interner.dictionary,
                                 driver->samples.items, driver->samples.count, driver->round.time};
    lock_holders_fill_in(&driver->holders, round.samples, round.count);
    mysql_blockers_fill_in(&driver->mysql_blockers, &round);
    postgres_blockers_fill_in(&round);
}

void round_finish(struct round_driver *driver)
{
    if (driver->settings->capture.waits)
        find_holders(driver);
    if (finds_wakers(driver)) {
        wakings_tie(&driver->wakings, driver->interner.dictionary, driver->samples.items,
                    driver->samples.count);
        driver->round.ended_waits = driver->wakings.ended.items;
        driver->round.ended_wait_count = driver->wakings.ended.count;
    }
    thread_map_end_round(&driver->histories);
    thread_map_end_round(&driver->processes);
    driver->is_open = false;
    /* A round that found its targets gone, or in the middle of an exec, is no round. */
    if (driver->samples.count || driver->capturer->found_threads)
        give_to_sink(driver);
}

void round_abandon(struct round_driver *driver)
{
    if (driver->samples.count)
        give_to_sink(driver);
}
