#include "sample/round.h"

#include "capture/syscall_restart.h"
#include "util/clock.h"
#include "wait/resumed_call.h"

#include <stdlib.h>
#include <sys/syscall.h>

/* What the driver remembers of a thread. */
struct thread_history {
    struct sample last;            /* with no holder in its wait */
    uint64_t last_round;           /* of that sample, or 0 */
    bool has_stack;                /* CAPTURE_UNCHANGED may reuse that sample's stack */
    uint32_t asleep_wait;          /* what it waited for when that stack was copied */
    struct task_counters counters; /* at that sample */
    size_t carried_at;             /* its place among the carried samples, plus one; or 0 */
    struct walk_memory walks;
    struct sleep_record sleep;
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
    capturer->wants_all = true;
    resolver_init(&driver->resolver);
    evidence_init(&driver->evidence, capturer, dictionary);
    wait_classifier_init(&driver->classifier, dictionary, &driver->evidence.outside.sockets);
    lock_holders_init(&driver->holders, capturer, dictionary);
    wakings_init(&driver->wakings);
    driver->inspections = (struct inspections){settings, capturer, &driver->interner,
                                               .rules = &driver->resolver.rules};
}

void round_driver_deinit(struct round_driver *driver)
{
    resolver_deinit(&driver->resolver);
    wait_classifier_deinit(&driver->classifier);
    lock_holders_deinit(&driver->holders);
    evidence_deinit(&driver->evidence);
    free(driver->sleeps.items);
    wakings_deinit(&driver->wakings);
    inspections_deinit(&driver->inspections);
    thread_map_deinit(&driver->histories);
    thread_map_deinit(&driver->processes);
    free(driver->interner.last.items);
    free(driver->samples.items);
    free(driver->carried.items);
    free(driver->to_carry.items);
    free(driver->delays.items);
}

/* Decides from a walk's result whether to ask the capturer for another capture. */
static struct capture_feedback decide_retry(const struct capture *capture,
                                            enum resolution resolution,
                                            const struct resolver *resolver)
{
    const struct capture_request *request = &capture->request;
    bool wants_more =
        resolution != RESOLVED && !(resolution == NEEDS_REGISTERS && request->needs_registers);
    bool may_retry = request->attempt + 1 < MOST_ATTEMPTS;
    /* A stack that was truncated for a temporary reason must not be reused in the next round. */
    bool is_temporary = resolver->walk.end == WALK_UNMAPPED || (wants_more && !may_retry) ||
                        resolution == STALE_MAP;
    return (struct capture_feedback){
        .hints = resolver->hints,
        .may_reuse = !is_temporary,
        .again = wants_more && may_retry,
        .request = {request->attempt + 1, request->needs_registers || resolution == NEEDS_REGISTERS,
                    resolution == NEEDS_REGISTERS || resolution == TORN}};
}

/* The call that the thread is in. After any stop, a timed wait goes on as restart_syscall, and this
 * gives the call that it began as. */
static long original_call(struct thread_history *history, struct space *space,
                          const struct captured_stack *stack, const struct walk *walk)
{
    const uint64_t *registers = stack->copy.registers.value;
    if (stack->call == NO_SYSTEM_CALL)
        return NO_SYSTEM_CALL;
    if (stack->call == CALL_IN_CODE)
        return walk->frames.count ? resumed_call_number(space, &stack->copy, walk) : NO_SYSTEM_CALL;
    if (stack->call != SYS_restart_syscall)
        history->call = (struct system_call){
            .number = stack->call, .sp = registers[CPU_SP], .pc = registers[CPU_PC]};
    if (history->call.sp == registers[CPU_SP] && history->call.pc == registers[CPU_PC])
        return history->call.number;
    if (!walk->frames.count)
        return UNKNOWN_CALL;

    struct system_call resumed = {.number = resumed_call_number(space, &stack->copy, walk)};
    return restart_is_unseen(&resumed) ? resumed.number : UNKNOWN_CALL;
}

/* A session is left out if its thread ran while it was read, as its text may then be torn. */
static void fill_in_session(struct round_driver *driver, const struct server *server,
                            const struct captured_stack *stack, struct sample *sample)
{
    if (stack->is_torn || stack->is_bare)
        return;
    struct profile *dictionary = driver->interner.dictionary;
    uint32_t event = server_waits_name_event(&driver->classifier.servers, server,
                                             stack->session->event, dictionary);
    sample->context.session =
        session_enter(dictionary, stack->session, driver->settings->capture.statements, event);
    if (!driver->round.connection_limit && server->type && server->type->read_connection_limit)
        driver->round.connection_limit = server->type->read_connection_limit(server);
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
    sample->stack =
        stack_interner_add(&driver->interner, &process->space,
                           inspections_read_thread(&driver->inspections, process, capture, walk));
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
        fill_in_session(driver, &process->server, capture->stack, sample);
    const struct system_call *seen = &capture->stack->seen;
    history->sleep = (struct sleep_record){
        .call = *seen,
        .counters = capture->counters,
        .time = capture->time,
        .is_bare_futex = sample_object(driver->interner.dictionary, sample)->kind == WAIT_FUTEX};
    history->sleep.call.number =
        seen->running || seen->number == NO_SYSTEM_CALL || call < 0 ? NO_SYSTEM_CALL : call;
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

static void note_session_time(struct round_driver *driver, const struct sample *sample)
{
    struct profile *dictionary = driver->interner.dictionary;
    if (sample->session.began && (profile_session(dictionary, sample->context.session)->flags &
                                  (SESSION_IN_STATEMENT | SESSION_IN_TRANSACTION)))
        session_note_time(dictionary, sample->context.session, sample->session.began,
                          driver->round.time);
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
                    .activity = capture->state == STATE_RUNNING ? (uint8_t)capture->activity
                                                                : ACTIVITY_UNKNOWN},
        .method = capture->method,
        .time = capture->time,
        .cpu = interval_since(history, capture)};
    if (capture->method == CAPTURE_UNREAD) {
        sample.stack = stack_interner_add_label(&driver->interner, capture->label);
        sample.is_truncated = strcmp(capture->label, LABEL_TRUNCATED) == 0;
        history->has_stack = false;
        history->sleep = (struct sleep_record){.call.number = NO_SYSTEM_CALL};
    } else if (capture->stack ? !fill_from_stack(driver, process, capture, history, &sample)
                              : !fill_from_history(driver, capture, history, &sample)) {
        return;
    }

    note_session_time(driver, &sample);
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
    if (driver->settings->capture.waits) {
        lock_holders_note(&driver->holders, capture, driver->samples.count);
        VEC_PUSH(driver->sleeps, &history->sleep);
    }
    if (capture->is_carried && history->has_stack)
        VEC_PUSH(driver->to_carry, history);
    VEC_PUSH(driver->samples, sample);
}

/* The last of the carried samples takes its place. */
static void stop_carrying(struct round_driver *driver, pid_t tid)
{
    bool is_new;
    struct thread_history *history = thread_map_get(&driver->histories, tid, &is_new);
    if (!history->carried_at)
        return;
    size_t place = history->carried_at - 1, last = --driver->carried.count;
    history->last.time = driver->samples.items[place].time;
    history->last.streak = driver->samples.items[place].streak;
    history->last_round = driver->number - 1;
    driver->samples.items[place] = driver->samples.items[last];
    driver->carried.items[place] = driver->carried.items[last];
    driver->carried.items[place].history->carried_at = place + 1;
    history->carried_at = 0;
}

/* Begins the round's samples with those of the threads that the capturer knows not to have moved.
 */
static void carry_samples(struct round_driver *driver)
{
    driver->samples.count = driver->carried.count;
    VEC_FOR (history, driver->to_carry) {
        VEC_PUSH(driver->samples, (*history)->last);
        VEC_PUSH(driver->carried, (struct carried_sample){*history, (*history)->last.context.wait});
        (*history)->carried_at = driver->carried.count;
        thread_map_keep(&driver->histories, (*history)->last.context.tid);
    }
    VEC_FOR (tid, driver->capturer->moved)
        stop_carrying(driver, *tid);
    driver->to_carry.count = driver->capturer->moved.count = driver->sleeps.count = 0;
    driver->samples.count = driver->carried.count;

    int64_t now = clock_now();
    bool is_new;
    VEC_FOR (sample, driver->samples) {
        sample->streak++;
        sample->cpu = (struct cpu_interval){.span = (uint64_t)(now - sample->time)};
        sample->time = now;
        if (sample->session.began)
            note_session_time(driver, sample);
        if (sample == driver->samples.items || sample[-1].context.pid != sample->context.pid)
            thread_map_get(&driver->processes, sample->context.pid, &is_new);
    }
    for (size_t i = 0; driver->settings->capture.waits && i < driver->carried.count; i++) {
        driver->samples.items[i].context.wait = driver->carried.items[i].wait;
        VEC_PUSH(driver->sleeps, &driver->carried.items[i].history->sleep);
    }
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
    driver->round =
        (struct sample_round){.time = driver->capturer->ops->begin_round(driver->capturer, is_last),
                              .has_single_delays = driver->capturer->kind == CAPTURED_BY_BPF};
    carry_samples(driver);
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

static void close_samples(struct round_driver *driver)
{
    driver->round.samples = driver->samples.items;
    driver->round.count = driver->samples.count;
}

static void find_holders(struct round_driver *driver)
{
    struct server_round round = {.dictionary = driver->interner.dictionary,
                                 .samples = driver->samples.items,
                                 .count = driver->samples.count,
                                 .number = driver->number,
                                 .time = driver->round.time};
    evidence_follow_waits(&driver->evidence, round.samples, driver->sleeps.items, round.count);
    lock_holders_fill_in(&driver->holders, round.samples, round.count, driver->carried.count);
    server_waits_find_holders(&driver->classifier.servers, driver->capturer, round);
    evidence_mark_waits(&driver->evidence, round.samples, driver->sleeps.items, round.count);
}

void round_finish(struct round_driver *driver)
{
    if (driver->settings->capture.waits)
        find_holders(driver);
    if (finds_wakers(driver)) {
        wakings_match(&driver->wakings, driver->interner.dictionary, driver->samples.items,
                      driver->samples.count);
        driver->round.ended_waits = driver->wakings.ended.items;
        driver->round.ended_wait_count = driver->wakings.ended.count;
    }
    close_samples(driver);
    inspections_end_round(&driver->inspections, driver->samples.items, &driver->round);
    thread_map_end_round(&driver->histories);
    thread_map_end_round(&driver->processes);
    driver->is_open = false;
    /* A round that found its targets gone, or in the middle of an exec, is no round. */
    if (driver->samples.count || driver->capturer->found_threads)
        driver->sink->take_round(driver->sink, &driver->round);
}

void round_repeat(struct round_driver *driver)
{
    struct sample_round round = {.time = driver->round.time, .count = driver->round.count};
    struct sample *samples = driver->round.samples == driver->samples.items
                                 ? driver->samples.items
                                 : driver->inspections.tasks.items;
    for (struct sample *sample = samples; sample < samples + round.count; sample++) {
        sample->method = CAPTURE_UNCHANGED;
        sample->cpu = (struct cpu_interval){0};
        sample->streak++;
    }
    round.samples = samples;
    driver->sink->take_round(driver->sink, &round);
}

void round_abandon(struct round_driver *driver)
{
    close_samples(driver);
    if (driver->samples.count)
        driver->sink->take_round(driver->sink, &driver->round);
}
