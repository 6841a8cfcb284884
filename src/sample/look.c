#include "sample/round.h"

#include "sample/kernel.h"
#include "sample/restart.h"
#include "sample/usage.h"
#include "sample/waits.h"
#include "util/clock.h"

#include <errno.h>

#define LABEL_RUNNING "[running]"
#define LABEL_IO_WORKER "[io_uring]"

/* How often to copy a sleeper that keeps waking, before it is taken for running. */
enum { MOST_COPIES = 16 };
/* How often a thread is watched in vain for going back to a transfer; and for how long a round. */
enum { TRANSFER_ROUNDS = 8 };
#define TRANSFER_STEP (40 * MICROSECOND)
#define TRANSFER_PATIENCE (20 * MILLISECOND)
/* No piece of a transfer takes this much CPU. */
#define TRANSFER_PIECE (500 * MICROSECOND)
/* A look that takes this long has blocked. The process is then suspect for a while. */
#define SLOW_LOOK MILLISECOND
#define SUSPICION (60 * SECOND)

#define FRESH_LOOK (200 * MICROSECOND)

enum outcome { DONE, AGAIN };

static enum thread_state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_DISK;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

static void note_death(struct thread *thread)
{
    thread->gone = thread->process->saw_death = true;
}

/* Returns false if the thread is gone or going. */
static bool read_stat(struct thread *thread, struct task_stat *stat)
{
    int error = task_read_stat(&thread->task, stat);
    if (error || stat->exiting) {
        if (error && error != -ESRCH)
            process_abandon(thread->process, ACCESS_FIND, error);
        note_death(thread);
        return false;
    }
    /* A new name must be screened again. */
    thread->screened = thread->screened && strcmp(thread->name, stat->name) == 0;
    memcpy(thread->name, stat->name, sizeof(thread->name));
    if (thread->task.tid == thread->process->pid)
        memcpy(thread->process->name, stat->name, sizeof(stat->name));
    return true;
}

static struct capture *capture_create(const struct round *round, struct thread *thread,
                                      enum sample_source source, enum thread_state state,
                                      const struct system_call *seen)
{
    struct capture *capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){.thread = thread,
                                .source = source,
                                .state = state,
                                .seen = *seen,
                                .call = seen->number,
                                .generation = thread->process->space.generation};
    if (round->settings->waits && state != STATE_RUNNING)
        waits_inspect(capture);
    if (round->settings->kernel && state != STATE_RUNNING)
        kernel_inspect(capture);
    return capture;
}

/* Step 1: it has not run since it was last read. It may have been woken, and be waiting for a CPU.
 */
static void reuse(struct round *round, struct thread *thread, bool woken)
{
    uint32_t tally = thread->rest.tally;
    if (woken || round->settings->follow_names) {
        enum thread_state state = profile_tally(round->ledger.profile, tally)->context.state;
        tally = ledger_retally(&round->ledger, thread, woken ? STATE_RUNNING : state, tally);
    }
    ledger_count(&round->ledger, thread, tally, SOURCE_REUSED, thread->rest.truncated);
}

/* Step 2: it sleeps, so its stack can be copied as it lies. */
static enum outcome copy_asleep(struct round *round, struct thread *thread, enum thread_state state,
                                const struct system_call *call, const struct task_counters *before)
{
    struct capture *capture = capture_create(round, thread, SOURCE_ASLEEP, state, call);
    cpu_from_call(call, &capture->snapshot.registers);
    copy_stack(capture, round->buffer, NULL, NULL);
    copy_keep(capture);
    thread->needs_stat |= !capture->snapshot.parts[0].size; /* it may be exiting */
    if ((state == STATE_UNKNOWN && thread->needs_stat) ||
        task_read_counters(&thread->task, &capture->mark) ||
        !task_counters_equal(before, &capture->mark)) {
        capture_destroy(capture);
        return AGAIN;
    }
    round->captured_bytes += sizeof(*capture) + capture->snapshot.parts[0].size;
    VEC_PUSH(round->captures, capture);
    return DONE;
}

/* Step 3: it must stand still for the copy. */
static enum outcome stop(struct round *round, struct thread *thread, enum thread_state state,
                         const struct system_call *call, bool last_try)
{
    priority_raise(&round->tracer.priority, true);
    /* A fork locks the memory. Let this read wait for that, and not one with the thread stopped. */
    memory_replaced(&thread->process->space.memory);
    /* After any delay, the thread may be deep in a call that a stop would break. */
    if (clock_now() - round->looked_at > FRESH_LOOK && !last_try)
        return AGAIN;

    tracer_ask(&round->tracer, capture_create(round, thread, SOURCE_STOPPED, state, call));
    return DONE;
}

static bool should_stop(const struct round *round, const struct thread *thread, char state,
                        const struct system_call *call)
{
    /* In state D it cannot stop, and in state t another tracer has it. */
    if (thread->cannot_stop || state == 'D' || state == 't')
        return false;
    if (round->settings->stop == STOP_EACH)
        return !restart_is_risky(thread->task.tid, call);
    return thread->wants_stop && (state == 'T' || restart_is_unseen(call));
}

static enum outcome look_at_running(struct round *round, struct thread *thread, bool last_try)
{
    static const struct system_call running = {.running = true, .number = NO_SYSTEM_CALL};
    if (round->settings->stop != STOP_NONE && !thread->cannot_stop)
        return stop(round, thread, STATE_RUNNING, &running, last_try);
    round_count_unread(round, thread, STATE_RUNNING, LABEL_RUNNING);
    return DONE;
}

/* Returns false if there is no more to do: it is gone, not wanted, or has no stack to read. */
static bool screen(struct round *round, struct thread *thread, struct task_stat *stat)
{
    const regex_t *pattern = round->settings->thread_pattern;
    AUTO_FREE struct text shown = {0};
    bool alive = read_stat(thread, stat);
    if (pattern)
        text_add_clean(&shown, thread->name);
    if (!alive || thread->unwanted || (pattern && regexec(pattern, shown.data, 0, NULL, 0) != 0)) {
        thread->rest.mark.valid = thread->screened = false;
        return false;
    }
    if (stat->io_worker) /* a kernel thread inside the process */
        round_count_unread(round, thread, state_of(stat->state), LABEL_IO_WORKER);
    thread->screened = !stat->io_worker;
    return thread->screened;
}

/*
 * A thread that has lately been blocked in a large write may have woken only to move one more
 * piece, and a stop would end the call there. If so, it is asleep again soon after it gets a CPU.
 */
static enum outcome watch_transfer(struct round *round, struct thread *thread,
                                   struct task_counters mark)
{
    thread->watched = true;
    tracer_drain(&round->tracer);
    for (uint64_t before = mark.run_time; round->watching < TRANSFER_PATIENCE;) {
        int64_t began = clock_now();
        tracer_sleep(&round->tracer, began + TRANSFER_STEP, -1);
        round->watching += clock_now() - began;
        struct system_call call;
        if (task_read_call(&thread->task, &call) || !call.running ||
            task_read_counters(&thread->task, &mark))
            break;
        if (!mark.valid || mark.run_time - before > TRANSFER_PIECE) {
            thread->transfer_rounds--;
            thread->has_moved_on = true;
            break;
        }
    }
    return AGAIN;
}

/* With no `syscall` file, only a stop shows anything. */
static enum outcome look_blindly(struct round *round, struct thread *thread, bool last_try)
{
    static const struct system_call unknown = {.number = NO_SYSTEM_CALL};
    struct task_stat stat;
    if (!screen(round, thread, &stat))
        return DONE;
    if (stat.state == 'R')
        return look_at_running(round, thread, last_try);
    if (should_stop(round, thread, stat.state, &unknown))
        return stop(round, thread, state_of(stat.state), &unknown, last_try);
    round_count_unread(round, thread, state_of(stat.state), LABEL_TRUNCATED);
    return DONE;
}

/* Its stat is a quarter of the cost of a first look, and a sleeper's stack can do without it. */
static bool is_bare(const struct round *round, const struct thread *thread)
{
    return round->settings->only_stacks && round->settings->stop != STOP_EACH &&
           !thread->needs_stat && !thread->unwanted && !thread->attempts;
}

static enum outcome look_at_sleeper(struct round *round, struct thread *thread,
                                    const struct system_call *call,
                                    const struct task_counters *mark, struct task_stat *stat)
{
    if (is_bare(round, thread) && !thread->watched)
        return copy_asleep(round, thread, STATE_UNKNOWN, call, mark);
    if (!stat->state && !read_stat(thread, stat))
        return DONE;
    if (stat->state == 'R')
        return AGAIN;
    if (should_stop(round, thread, stat->state, call))
        return stop(round, thread, state_of(stat->state), call, false);
    bool was_running = thread->watched && restart_cuts_short(call);
    return copy_asleep(round, thread, was_running ? STATE_RUNNING : state_of(stat->state), call,
                       mark);
}

/* It has run since its last sample, or has had none. */
static enum outcome look_afresh(struct round *round, struct thread *thread,
                                const struct system_call *call, const struct task_counters *mark,
                                struct task_stat *stat, bool last_try)
{
    thread->rest.mark.valid = false;
    if (call->running && round->settings->stop == STOP_RUNNING && thread->transfer_rounds &&
        !thread->has_moved_on) {
        if (round->watching < TRANSFER_PATIENCE && !last_try)
            return watch_transfer(round, thread, *mark);
        thread->cannot_stop = true;
    }
    if (call->running)
        return look_at_running(round, thread, last_try);
    if (restart_cuts_short(call))
        thread->transfer_rounds = TRANSFER_ROUNDS;
    else if (thread->watched && thread->transfer_rounds)
        thread->transfer_rounds--;
    if (thread->wants_stop)
        thread->settled_switches = mark->switches;
    if (!last_try)
        return look_at_sleeper(round, thread, call, mark, stat);
    /* It has just fallen asleep yet again, and a stop could break that call. */
    round_count_unread(round, thread, STATE_RUNNING, LABEL_RUNNING);
    return DONE;
}

static enum outcome look_once(struct round *round, struct thread *thread, int tries)
{
    const struct sample_settings *settings = round->settings;
    struct task_counters mark;
    struct system_call call;
    struct task_stat stat = {0};
    bool last_try = tries > MOST_COPIES, bare = is_bare(round, thread);
    int error = task_read_counters(&thread->task, &mark);
    bool has_rested =
        !error && settings->stop != STOP_EACH && task_counters_equal(&thread->rest.mark, &mark);
    /* Whether it has been woken since matters only to its state. */
    if (has_rested && settings->only_stacks && settings->stop == STOP_RUNNING) {
        reuse(round, thread, false);
        return DONE;
    }

    /* Another thread can rename a sleeper. */
    if (thread->screened && settings->follow_names && tries == 1)
        thread->screened = task_is_named(&thread->task, thread->name);
    if (!bare && !thread->screened && !screen(round, thread, &stat))
        return DONE;
    if (!error)
        error = task_read_call(&thread->task, &call);
    if (bare && !thread->screened && (error || call.number == NO_SYSTEM_CALL || !call.sp)) {
        thread->needs_stat = true;
        return AGAIN;
    }
    if (error || (!call.running && !call.sp)) {
        /* An exiting thread gives EPERM as well as ESRCH, or zeros for its registers. */
        if (!read_stat(thread, &stat))
            return DONE;
        if (error && error != -ESRCH && last_try)
            process_abandon(thread->process, ACCESS_CALLS, error);
        return last_try ? DONE : AGAIN;
    }

    if (settings->usage && thread->meter.time < round->began)
        usage_note(&round->ledger, thread, &mark, round->looked_at);
    if (!has_rested || (call.running ? settings->stop == STOP_NONE
                                     : !system_calls_equal(&thread->rest.call, &call)))
        return look_afresh(round, thread, &call, &mark, &stat, last_try);
    reuse(round, thread, call.running);
    return DONE;
}

void look_at(struct round *round, struct thread *thread)
{
    if (thread->process->gone || thread->process->needs_reset)
        return;
    enum outcome outcome = AGAIN;
    for (int tries = 1; outcome == AGAIN; tries++) {
        round->looked_at = clock_now();
        outcome = thread->process->calls_hidden ? look_blindly(round, thread, tries > MOST_COPIES)
                                                : look_once(round, thread, tries);
        if (round->roster.processes.count > 1 && !thread->watched &&
            clock_now() - round->looked_at > SLOW_LOOK)
            thread->process->slow_until = round->looked_at + SUSPICION;
    }
}
