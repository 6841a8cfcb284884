#include "capture/ptrace/round.h"

#include "util/clock.h"
#include "util/message.h"
#include "util/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* While stops are pending, captures pile up. Past this, the round waits for those stops. */
enum { MOST_READY_BYTES = 16 << 20, MOST_OPEN_ROUNDS = 4096, BATCH_BYTES = 1024 };
/* On a host so busy that some stop is always pending, ticks are then dropped to catch up. */
#define LONGEST_BACKLOG (2 * SECOND)
/* For how many rounds a thread that has run is read before the others. */
enum { LIVELY_ROUNDS = 64 };
/* After a thread has queued for a CPU, others are thought to for so many rounds. */
enum { CALM_ROUNDS = 4 };
/* Another pmp holds a thread for microseconds, so a refusal is met with a few more tries. */
enum { MOST_REFUSALS = 4 };

void ptrace_round_init(struct ptrace_round *self, struct capturer *capturer,
                       const struct capture_settings *settings, struct thread_set *threads)
{
    self->capturer = capturer;
    self->settings = settings;
    self->threads = threads;
    self->alarm = INT64_MAX;
    self->reader.settings = settings;
    self->reader.tracer = &self->tracer;
    tracer_init(&self->tracer, &capturer->pauses);
}

void ptrace_round_deinit(struct ptrace_round *self)
{
    tracer_deinit(&self->tracer);
    backlog_deinit(&self->backlog);
    free(self->queue.items);
}

static size_t awaited(const struct ptrace_round *self)
{
    return self->tracer.awaited + (self->reader.perf ? self->reader.perf->pending.count : 0);
}

static void poll_awaited(struct ptrace_round *self)
{
    if (self->reader.perf)
        perf_requests_poll(self->reader.perf, self->tracer.buffer, &self->tracer.done);
    tracer_poll(&self->tracer);
}

static void wait_for_awaited(struct ptrace_round *self, int64_t until)
{
    if (!self->tracer.awaited) {
        perf_requests_wait(self->reader.perf, until);
        poll_awaited(self);
    } else {
        tracer_wait(&self->tracer, until);
    }
}

void ptrace_round_add(struct ptrace_round *self, struct turn turn)
{
    backlog_round(&self->backlog, turn.round)->open_turns++;
    VEC_PUSH(self->queue, turn);
}

/* The host's count of runnable threads leaves out those that a quota holds back, but some of those
 * would have been seen to queue. */
static bool has_free_cpus(struct ptrace_round *self)
{
    if (!self->cpus)
        self->cpus = sysconf(_SC_NPROCESSORS_ONLN);
    char text[128];
    const char *count = procfs_read(text, sizeof(text), "loadavg") > 0 ? strchr(text, '/') : NULL;
    while (count && count > text && count[-1] != ' ')
        count--;
    uint64_t runnable;
    return count && scan_number(&count, 10, &runnable) && (long)runnable <= self->cpus &&
           self->backlog.newest > self->queued_round + CALM_ROUNDS;
}

/* Gives a turn in the newest round to the threads that have none: all, or only those that have
 * lately run. */
static void enqueue(struct ptrace_round *self, const struct thread_list *list, bool all)
{
    uint64_t round = self->backlog.newest;
    VEC_FOR (entry, list->threads) {
        struct thread *thread = entry->thread;
        if ((!all && thread->lively_until < round) ||
            !thread_join_round(thread, round, self->settings))
            continue;
        if (self->settings->queueing && thread->busy_until >= round)
            turn_prepare_queueing(thread);
        ptrace_round_add(self, (struct turn){.thread = thread, .round = round});
    }
}

struct open_round *ptrace_round_open_empty(struct ptrace_round *self, bool is_last)
{
    struct backlog *backlog = &self->backlog;
    backlog_open(backlog, is_last);
    uint64_t oldest = backlog->rounds.items[0].number;
    self->began = clock_now();
    self->next_turn = self->queue.count = 0;
    thread_set_update(self->threads, oldest);
    self->reader.waited = 0;
    self->reader.notes_slow_reads = self->threads->lists.count > 1;
    VEC_FOR (entry, self->threads->lists) {
        thread_list_begin_round(entry->list, self->settings, backlog->newest, oldest);
        poll_awaited(self);
    }
    return backlog_round(backlog, backlog->newest);
}

/* The threads that have lately run come first, so that they are seen close to the tick. */
void ptrace_round_open(struct ptrace_round *self, bool is_last)
{
    uint64_t round = ptrace_round_open_empty(self, is_last)->number;
    self->reader.has_free_cpus = self->settings->is_thrifty && has_free_cpus(self);
    VEC_FOR (entry, self->threads->lists) {
        if (round > 1)
            thread_list_check_tracer(entry->list);
        if (entry->list->process->last_round == round && entry->list->lively_until >= round)
            enqueue(self, entry->list, false);
    }
    VEC_FOR (entry, self->threads->lists)
        if (entry->list->process->last_round == round)
            enqueue(self, entry->list, true);
    if (self->backlog.rounds.count > 1 && !self->behind_since)
        self->behind_since = self->began;
}

/* New threads are noticed by their number, which a birth and a death together leave as it was. So
 * a process in which a thread has died is listed again. */
static bool enqueue_latecomers(struct ptrace_round *self)
{
    VEC_FOR (entry, self->threads->lists)
        if (entry->list->saw_death && !entry->list->was_listed &&
            entry->list->process->last_round == self->backlog.newest &&
            thread_list_update(entry->list))
            VEC_FOR (member, entry->list->threads)
                if (!member->thread->round.number &&
                    thread_join_round(member->thread, self->backlog.newest, self->settings))
                    ptrace_round_add(self, (struct turn){.thread = member->thread,
                                                         .round = self->backlog.newest});
    return self->next_turn < self->queue.count;
}

static void explain_refusal(struct ptrace_round *self, struct thread_list *list, int error)
{
    struct live_process *process = list->process;
    if (list->was_refused)
        return;
    list->was_refused = true;
    if (process->calls_hidden || !process->live.target.can_read_memory) {
        live_process_abandon(process, ACCESS_TRACE, error);
    } else if (!self->warned_of_refusal) {
        self->warned_of_refusal = true;
        AUTO_FREE char *why = access_explain(process->process.pid, ACCESS_TRACE, error);
        message_warn("the running threads of process %d count as [running]: %s",
                     process->process.pid, why);
    }
}

/* The thread did not stop. It has exited, is stuck, is somebody else's, or may not be traced. */
static void note_missed_stop(struct ptrace_round *self, const struct turn *turn)
{
    struct thread *thread = turn->thread;
    struct thread_list *list = thread->list;
    struct task_status status;
    struct task_stat stat;
    bool alive = task_read_status(&thread->task, &status) == 0 &&
                 task_read_stat(&thread->task, &stat) == 0 && !stat.exiting;
    bool patient = turn->refusal && thread->round.refusals < MOST_REFUSALS &&
                   !list->warned_of_tracer && !list->was_refused;
    if (alive && patient) {
        tracer_sleep(&self->tracer, clock_now() + (100 * MICROSECOND << thread->round.refusals),
                     -1);
    } else if (alive && turn->refusal && status.tracer && status.tracer != own_thread_id()) {
        list->tracer = status.tracer;
        list->traced_tid = thread->task.tid;
    } else if (alive && turn->refusal && turn->refusal != -ESRCH && !list->is_traceable) {
        explain_refusal(self, list, turn->refusal);
    }
    list->is_traceable |= alive && status.tracer;
    list->was_missed = true;
    thread->round.cannot_stop = !patient;
}

/* One that fell asleep before its sample was running all the same. */
static void requeue_missed(struct ptrace_round *self, const struct turn *turn)
{
    struct thread *thread = turn->thread;
    struct turn again = {.thread = thread, .round = turn->round, .request = turn->request};
    if (turn->capture->method == CAPTURE_IN_FLIGHT) {
        again.first = turn->first;
        thread->round.cannot_stop |= thread->round.refusals >= MOST_REFUSALS;
    } else {
        note_missed_stop(self, turn);
    }
    thread->round.refusals++;
    capture_destroy(turn->capture);
    ptrace_round_add(self, again);
    VEC_FOR (deferred, thread->deferred_turns)
        ptrace_round_add(self, (struct turn){.thread = thread,
                                             .round = deferred->round,
                                             .request = deferred->request});
}

/* Takes over the capture, which may be NULL. */
static void end_turn(struct ptrace_round *self, const struct thread *thread, uint64_t number,
                     struct capture *capture)
{
    struct open_round *round = backlog_round(&self->backlog, number);
    round->open_turns--;
    round->found_threads |= !thread->is_gone && !thread->list->process->process.space.needs_reset;
    if (capture && capture->state == STATE_RUNNING && capture->activity == ACTIVITY_QUEUED)
        self->queued_round = number;
    if (capture)
        backlog_add(&self->backlog, number, capture);
}

/* A thread that had not reached its stop had not moved, so its capture serves each turn meanwhile.
 */
static void collect_stops(struct ptrace_round *self)
{
    turn_list *done = &self->tracer.done;
    for (size_t i = 0; i < done->count; i++) {
        struct turn turn = done->items[i];
        struct thread *thread = turn.thread;
        struct capture *capture = turn.missed ? NULL : turn.capture;
        thread->list->is_traceable |= !turn.missed;
        if (turn.missed)
            requeue_missed(self, &turn);
        end_turn(self, thread, turn.round, capture);
        VEC_FOR (deferred, thread->deferred_turns) {
            struct capture *repeat =
                capture ? capture_repeat(capture, deferred->time, deferred->request) : NULL;
            if (repeat && deferred->is_in_disk_wait)
                repeat->state = STATE_DISK;
            end_turn(self, thread, deferred->round, repeat);
        }
        thread->deferred_turns.count = 0;
        thread->is_awaited = false;
    }
    done->count = 0;
}

static bool may_take_turn(const struct ptrace_round *self)
{
    const struct tracer *tracer = &self->tracer;
    if (self->next_turn == self->queue.count || tracer->must_exit)
        return false;
    const struct thread *thread = self->queue.items[self->next_turn].thread;
    if (!awaited(self) || thread->is_awaited)
        return true;
    /* Where reads have been seen to block, the threads of other processes must not wait on them. */
    bool may_block = thread->list != self->last_list && clock_now() < thread->list->slow_until;
    return !may_block && MAX(tracer->count, awaited(self)) < TRACER_MOST_PENDING &&
           self->backlog.bytes < MOST_READY_BYTES;
}

static bool is_pending(const struct capture *capture)
{
    return capture && (capture->method == CAPTURE_STOPPED || capture->method == CAPTURE_IN_FLIGHT);
}

static void note_liveliness(const struct turn *turn)
{
    struct thread *thread = turn->thread;
    const struct capture *capture = turn->capture;
    if (capture && (capture->state == STATE_RUNNING ||
                    (thread->has_had_turn && capture->method != CAPTURE_UNCHANGED)))
        thread->list->lively_until = thread->lively_until = thread->round.number + LIVELY_ROUNDS;
    if (is_pending(capture))
        thread->busy_until = thread->round.number + LIVELY_ROUNDS;
    else if (thread->busy_until < thread->round.number)
        perf_event_close(&thread->event); /* as it adds to each of the thread's switches */
    thread->has_had_turn = true;
}

static bool is_in_disk_wait(struct thread *thread)
{
    struct system_call call;
    struct task_stat stat;
    return (task_read_call(&thread->task, &call) || !call.running) &&
           task_read_stat(&thread->task, &stat) == 0 && stat.state == 'D';
}

static void take_turn(struct ptrace_round *self)
{
    struct turn turn = self->queue.items[self->next_turn++];
    struct thread *thread = turn.thread;
    if (thread->is_awaited) {
        VEC_PUSH(
            thread->deferred_turns,
            (struct deferred_turn){turn.round, clock_now(), is_in_disk_wait(thread), turn.request});
        poll_awaited(self);
        return;
    }
    self->last_list = thread->list;
    turn.settings = self->settings;
    turn.woke = self->began;
    if (thread->busy_until >= turn.round && !self->reader.perf &&
        priority_tick_is_fresh(self->began) && !thread->list->process->is_gone)
        thread_reader_get_ready(&self->reader, thread->list);
    /* Captures are handed over by round, so a turn for an earlier one neither reuses nor leaves a
     * copy. */
    bool is_late = turn.round != thread->round.number;
    if (is_late)
        thread->asleep.counters.valid = false;
    thread_reader_take_turn(&self->reader, &turn);
    if (is_late)
        thread->asleep.counters.valid = false;
    note_liveliness(&turn);

    thread->is_awaited = is_pending(turn.capture);
    if (thread->is_awaited && turn.capture->method == CAPTURE_IN_FLIGHT)
        perf_requests_ask(self->reader.perf, &turn);
    else if (thread->is_awaited)
        tracer_ask(&self->tracer, &turn);
    else
        end_turn(self, thread, turn.round, turn.capture);
    if (backlog_round(&self->backlog, turn.round)->is_last)
        task_close(&thread->task);
    poll_awaited(self);
}

/* It is cheaper to take a few turns at a time than one, as long as their captures fit in the
 * cache that malloc keeps for each thread. */
static void take_batch(struct ptrace_round *self)
{
    do
        take_turn(self);
    while (self->next_turn < self->queue.count && !self->tracer.count && !awaited(self) &&
           !self->tracer.done.count && !self->tracer.must_exit &&
           self->backlog.bytes < BATCH_BYTES);
}

/* Whether the next turn should come before the captures that are ready. */
static bool turn_is_urgent(const struct ptrace_round *self)
{
    return awaited(self) ||
           (self->backlog.bytes < MOST_READY_BYTES &&
            (self->backlog.rounds.count > 1 ||
             self->queue.items[self->next_turn].thread->lively_until >= self->backlog.newest));
}

/* Whether a round may be read now, while earlier ones still wait for stops or for their walks. */
static bool may_read_ahead(const struct ptrace_round *self)
{
    const struct backlog *backlog = &self->backlog;
    /* The walks of the first round tell what later copies must hold. */
    bool is_held_up = (awaited(self) || backlog->rounds.count > 1) && backlog->newest > 1;
    bool has_room = backlog->rounds.count < MOST_OPEN_ROUNDS && backlog->bytes < MOST_READY_BYTES &&
                    (!self->behind_since || clock_now() - self->behind_since < LONGEST_BACKLOG);
    return is_held_up && has_room && self->next_turn == self->queue.count &&
           !self->tracer.must_exit && priority_is_frugal(&self->tracer.priority);
}

struct capture *ptrace_round_next(struct ptrace_round *self)
{
    struct capturer *capturer = self->capturer;
    struct tracer *tracer = &self->tracer;
    struct backlog *backlog = &self->backlog;
    bool is_quiet = !tracer->count && !awaited(self) && !tracer->done.count &&
                    !tracer->priority.raised && backlog->rounds.count == 1;
    struct capture *ready = is_quiet ? backlog_take(backlog) : NULL;
    if (ready)
        return ready;
    for (poll_awaited(self);;) {
        collect_stops(self);
        if (may_take_turn(self) && turn_is_urgent(self)) {
            take_turn(self);
            continue;
        }
        if (tracer->must_exit && !awaited(self))
            return NULL;
        if (may_read_ahead(self) && clock_now() >= self->alarm) {
            if (enqueue_latecomers(self))
                continue;
            return NULL;
        }
        /* A walk can open files and take milliseconds, so nobody may be waiting on it. */
        if (awaited(self)) {
            wait_for_awaited(self, may_read_ahead(self) ? self->alarm : INT64_MAX);
            continue;
        }
        priority_relax(&tracer->priority, self->began);
        struct capture *capture = backlog_take(backlog);
        if (capture)
            return capture;
        if (backlog->rounds.items[0].open_turns)
            take_batch(self);
        else if (backlog->rounds.count > 1 || !enqueue_latecomers(self))
            break;
    }
    capturer->found_threads = backlog->rounds.items[0].found_threads;
    backlog_close_oldest(backlog);
    capturer->is_behind = backlog->rounds.count > 0;
    if (!capturer->is_behind)
        self->behind_since = 0;
    tracer_note_round(tracer);
    return NULL;
}

static bool has_slept_on(struct thread *thread, const struct capture *capture)
{
    struct task_counters now;
    return capture->stack && capture->method == CAPTURE_ASLEEP && capture->state != STATE_RUNNING &&
           task_read_counters(&thread->task, &now) == 0 &&
           task_counters_equal(&now, &capture->counters);
}

bool ptrace_round_take_feedback(struct ptrace_round *self, const struct capture *capture,
                                const struct capture_feedback *feedback, struct turn *turn)
{
    struct thread *thread = thread_set_find(self->threads, capture->pid, capture->tid);
    if (!thread)
        return false;
    bool gets_registers = feedback->request.needs_registers && !capture->request.needs_registers;
    /* Once later rounds have been read, only a thread that has slept on is still as it was. But
     * any sleep in the same place stands in for a torn one. */
    bool is_late = self->backlog.rounds.count > 1;
    bool again =
        feedback->again &&
        (!is_late || has_slept_on(thread, capture) ||
         (capture->stack && capture->stack->is_torn)) &&
        (!gets_registers || thread_reader_may_get_registers(&self->reader, thread, capture));
    if (capture->stack)
        thread->hints = feedback->hints;
    if (again || !feedback->may_reuse)
        thread->asleep.counters.valid = false;
    if (again) {
        stack_buffer_prepare(self->tracer.buffer, &thread->hints);
        *turn = (struct turn){.thread = thread,
                              .round = self->backlog.rounds.items[0].number,
                              .request = feedback->request,
                              .is_repeat = true};
        if (capture->stack && (feedback->request.needs_same_sleep || is_late))
            turn->first = (struct first_look){true, capture->state, capture->stack->seen,
                                              capture->stack->generation};
    }
    return again;
}
