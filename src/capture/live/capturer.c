#include "capture/live/capturer.h"

#include "capture/live/backlog.h"
#include "capture/live/cut_reader.h"
#include "capture/live/thread_reader.h"
#include "util/clock.h"
#include "util/message.h"
#include "util/parse.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* While stops are pending, captures pile up. Past this, the round waits for those stops. */
enum { MOST_READY_BYTES = 16 << 20, MOST_OPEN_ROUNDS = 4096, BATCH_BYTES = 1024 };
/* On a host so busy that some stop is always pending, ticks are then dropped to catch up. */
#define LONGEST_BACKLOG (2 * SECOND)
/* For so long after its tick, a round keeps the priority that it began with. */
#define FRESH_ROUND (500 * MICROSECOND)
/* For how many rounds a thread that has run is read before the others. */
enum { LIVELY_ROUNDS = 64 };
/* After a thread has queued for a CPU, others are thought to for so many rounds. */
enum { CALM_ROUNDS = 4 };
/* Another pmp holds a thread for microseconds, so a refusal is met with a few more tries. */
enum { MOST_REFUSALS = 4 };

struct list_entry {
    uint64_t pid;
    struct thread_list *list;
};

struct live_capturer {
    struct capturer capturer;
    struct capturer_ops ops;
    const struct capture_settings *settings;
    struct process_set set;
    VEC(struct list_entry) lists; /* one for each process of the set, by id */
    struct thread_reader reader;
    struct tracer tracer;
    bool warned_of_refusal;
    long cpus;                       /* of the host */
    uint64_t queued_round;           /* the last in which a thread waited for one */
    struct cut *cut;                 /* NULL unless threads are copied by BPF */
    size_t next_waking, next_delays; /* in that */

    struct backlog backlog;
    int64_t round_began; /* the newest */
    int64_t alarm;
    int64_t behind_since; /* when the first of the rounds that were read ahead began, or 0 */
    turn_list queue;      /* of all open rounds */
    size_t next_turn;
    const struct thread_list *last_list; /* of the turn before; only for comparing */
};

static struct live_capturer *self_of(const struct capturer *capturer)
{
    return (struct live_capturer *)capturer;
}

static struct thread_list *list_of(const struct live_capturer *self, pid_t pid)
{
    const struct list_entry *entry = VEC_FIND(self->lists, (uint64_t)pid);
    return entry ? entry->list : NULL;
}

static struct thread *thread_of(const struct live_capturer *self, pid_t pid, pid_t tid)
{
    const struct thread_list *list = list_of(self, pid);
    return list ? thread_list_find(list, tid) : NULL;
}

static void update_lists(struct live_capturer *self, uint64_t oldest_round)
{
    size_t kept = 0;
    VEC_FOR (entry, self->lists) {
        if (live_process_is_over(entry->list->process, oldest_round))
            thread_list_destroy(entry->list);
        else
            self->lists.items[kept++] = *entry;
    }
    self->lists.count = kept;
    process_set_update(&self->set, oldest_round);
    for (size_t i = 0; self->lists.count < self->set.processes.count; i++) {
        const struct process_entry *entry = &self->set.processes.items[i];
        if (i == self->lists.count || self->lists.items[i].pid != entry->pid)
            VEC_INSERT(self->lists, i,
                       (struct list_entry){entry->pid, thread_list_create(entry->process)});
    }
    self->reader.notes_slow_reads = self->lists.count > 1;
}

static void add_turn(struct live_capturer *self, struct turn turn)
{
    backlog_round(&self->backlog, turn.round)->open_turns++;
    VEC_PUSH(self->queue, turn);
}

/* Gives a turn in the newest round to the threads that have none: all, or only the lively ones. */
static void enqueue(struct live_capturer *self, const struct thread_list *list, bool all)
{
    const pid_list *tids = &self->settings->tids;
    uint64_t round = self->backlog.newest;
    VEC_FOR (entry, list->threads) {
        struct thread *thread = entry->thread;
        if (thread->round.number == round || thread->is_gone ||
            (!all && thread->lively_until < round))
            continue;
        thread->round = (__typeof__(thread->round)){.number = round};
        /* One thread's stop gives another its CPU. */
        if (self->settings->queueing && !self->cut && thread->busy_until >= round)
            task_read_counters(&thread->task, &thread->round.counters);
        thread->is_unwanted = tids->count && !pid_list_has(tids, thread->task.tid);
        add_turn(self, (struct turn){.thread = thread, .round = round});
    }
}

/* So that even the first round reads the holders of the contended locks with its stacks. */
static void find_contended_locks(const struct thread_list *list)
{
    struct process *process = &list->process->process;
    VEC_FOR (entry, list->threads) {
        struct system_call call;
        struct lock lock = {0};
        if (task_read_call(&entry->thread->task, &call) == 0 && call.number == SYS_futex)
            lock = lock_identify(process->space.target, &call);
        if (lock.type != LOCK_NONE)
            process_note_contention(process, &lock);
    }
}

static void take_cut(struct live_capturer *self)
{
    VEC_FOR (entry, self->lists)
        if (entry->list->process->last_round == self->backlog.newest)
            cut_include(self->cut, &entry->list->process->process);
    /* A cut that waited for its target to let go of the CPU would find it asleep too often. */
    priority_raise(&self->tracer.priority, priority_is_frugal(&self->tracer.priority));
    cut_take(self->cut);
    self->next_waking = self->next_delays = 0;
    /* One that was born since the listing may be gone before the next. */
    VEC_FOR (id, self->cut->newcomers)
        if (list_of(self, id->pid))
            thread_list_add(list_of(self, id->pid), id->tid);
}

/* The host's count of runnable threads leaves out those that a quota holds back, but some of those
 * would have been seen to queue. */
static bool has_free_cpus(struct live_capturer *self)
{
    char text[128];
    const char *count = procfs_read(text, sizeof(text), "loadavg") > 0 ? strchr(text, '/') : NULL;
    while (count && count > text && count[-1] != ' ')
        count--;
    uint64_t runnable;
    return count && scan_number(&count, 10, &runnable) && (long)runnable <= self->cpus &&
           self->backlog.newest > self->queued_round + CALM_ROUNDS;
}

/* The threads that have lately run come first, so that they are seen close to the tick. */
static void open_round(struct live_capturer *self, bool is_last)
{
    struct backlog *backlog = &self->backlog;
    backlog_open(backlog, is_last);
    uint64_t oldest = backlog->rounds.items[0].number;
    self->round_began = clock_now();
    self->reader.waited = 0;
    self->reader.has_free_cpus = self->settings->is_thrifty && !self->cut && has_free_cpus(self);
    self->next_turn = self->queue.count = 0;
    update_lists(self, oldest);
    VEC_FOR (entry, self->lists) {
        struct thread_list *list = entry->list;
        if (backlog->newest > 1 && !self->cut)
            thread_list_check_tracer(list);
        if (list->process->is_gone || !thread_list_begin_round(list, oldest))
            continue;
        if (self->settings->waits || self->settings->sessions)
            process_find_server(&list->process->process);
        if (self->settings->waits && list->process->process.contended.round == 1)
            find_contended_locks(list);
        list->process->last_round = backlog->newest;
        if (list->lively_until >= backlog->newest && !self->cut)
            enqueue(self, list, false);
        tracer_poll(&self->tracer);
    }
    if (self->cut)
        take_cut(self);
    VEC_FOR (entry, self->lists)
        if (entry->list->process->last_round == backlog->newest)
            enqueue(self, entry->list, true);
}

static int64_t begin_round(struct capturer *capturer, bool is_last)
{
    struct live_capturer *self = self_of(capturer);
    if (!self->backlog.rounds.count)
        open_round(self, is_last);
    return self->backlog.rounds.items[0].time;
}

/* A birth and a death leave the number of threads as it was, so a death calls for a listing. */
static bool enqueue_latecomers(struct live_capturer *self)
{
    VEC_FOR (entry, self->lists)
        if (entry->list->saw_death && !entry->list->was_listed &&
            entry->list->process->last_round == self->backlog.newest &&
            thread_list_update(entry->list))
            enqueue(self, entry->list, true);
    return self->next_turn < self->queue.count;
}

static void explain_refusal(struct live_capturer *self, struct thread_list *list, int error)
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
static void requeue_missed(struct live_capturer *self, const struct turn *turn)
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
    thread->round.refusals++;
    thread->round.cannot_stop = !patient;
    capture_destroy(turn->capture);
    add_turn(self, (struct turn){.thread = thread, .round = turn->round, .request = turn->request});
    VEC_FOR (rider, thread->riders)
        add_turn(self,
                 (struct turn){.thread = thread, .round = rider->round, .request = rider->request});
}

/* Takes over the capture, which may be NULL. */
static void end_turn(struct live_capturer *self, const struct thread *thread, uint64_t number,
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
static void collect_stops(struct live_capturer *self)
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
        VEC_FOR (rider, thread->riders) {
            struct capture *repeat =
                capture ? capture_repeat(capture, rider->time, rider->request) : NULL;
            if (repeat && rider->is_in_disk_wait)
                repeat->state = STATE_DISK;
            end_turn(self, thread, rider->round, repeat);
        }
        thread->riders.count = 0;
        thread->is_awaited = false;
    }
    done->count = 0;
}

static bool may_take_turn(const struct live_capturer *self)
{
    const struct tracer *tracer = &self->tracer;
    if (self->next_turn == self->queue.count || tracer->must_exit)
        return false;
    const struct thread *thread = self->queue.items[self->next_turn].thread;
    if (!tracer->awaited || thread->is_awaited)
        return true;
    /* Where reads have been seen to block, the threads of other processes must not wait on them. */
    bool may_block = thread->list != self->last_list && clock_now() < thread->list->slow_until;
    return !may_block && tracer->count < TRACER_MOST_PENDING &&
           self->backlog.bytes < MOST_READY_BYTES;
}

static void note_liveliness(const struct turn *turn)
{
    struct thread *thread = turn->thread;
    const struct capture *capture = turn->capture;
    if (capture && (capture->state == STATE_RUNNING ||
                    (thread->has_had_turn && capture->method != CAPTURE_UNCHANGED)))
        thread->list->lively_until = thread->lively_until = thread->round.number + LIVELY_ROUNDS;
    if (capture && capture->method == CAPTURE_STOPPED)
        thread->busy_until = thread->round.number + LIVELY_ROUNDS;
    thread->has_had_turn = true;
}

static bool is_fresh(const struct live_capturer *self)
{
    return clock_now() - self->round_began < FRESH_ROUND;
}

static bool is_in_disk_wait(struct thread *thread)
{
    struct system_call call;
    struct task_stat stat;
    return (task_read_call(&thread->task, &call) || !call.running) &&
           task_read_stat(&thread->task, &stat) == 0 && stat.state == 'D';
}

static void take_turn(struct live_capturer *self)
{
    struct turn turn = self->queue.items[self->next_turn++];
    struct thread *thread = turn.thread;
    if (thread->is_awaited) {
        VEC_PUSH(thread->riders,
                 (struct rider){turn.round, clock_now(), is_in_disk_wait(thread), turn.request});
        tracer_poll(&self->tracer);
        return;
    }
    self->last_list = thread->list;
    turn.settings = self->settings;
    turn.woke = self->round_began;
    if (thread->busy_until >= turn.round && is_fresh(self) && !thread->list->process->is_gone)
        thread_reader_get_ready(&self->reader, thread->list);
    /* Captures are handed over by round, so a turn for an earlier one neither reuses nor leaves a
     * copy. */
    bool is_late = turn.round != thread->round.number;
    if (is_late)
        thread->asleep.counters.valid = false;
    if (!self->cut || thread->round.refusals ||
        !cut_reader_take_turn(self->cut, &turn, self->tracer.buffer,
                              self->settings->stop != STOP_NONE))
        thread_reader_take_turn(&self->reader, &turn);
    if (is_late)
        thread->asleep.counters.valid = false;
    if (!self->cut)
        note_liveliness(&turn);

    thread->is_awaited = turn.capture && turn.capture->method == CAPTURE_STOPPED;
    if (thread->is_awaited)
        tracer_ask(&self->tracer, &turn);
    else
        end_turn(self, thread, turn.round, turn.capture);
    if (backlog_round(&self->backlog, turn.round)->is_last)
        task_close(&thread->task);
    tracer_poll(&self->tracer);
}

/* A few at a time are cheaper than one. More would be too many for malloc's own cache. */
static void take_batch(struct live_capturer *self)
{
    do
        take_turn(self);
    while (self->next_turn < self->queue.count && !self->tracer.count && !self->tracer.done.count &&
           !self->tracer.must_exit && self->backlog.bytes < BATCH_BYTES);
}

/* Whether the next turn should come before the captures that are ready. */
static bool turn_is_urgent(const struct live_capturer *self)
{
    return self->tracer.awaited ||
           (self->backlog.bytes < MOST_READY_BYTES &&
            (self->backlog.rounds.count > 1 ||
             self->queue.items[self->next_turn].thread->lively_until >= self->backlog.newest));
}

/* Whether a round may be read now, while earlier ones still wait for stops or for their walks. */
static bool may_read_ahead(const struct live_capturer *self)
{
    const struct backlog *backlog = &self->backlog;
    /* The walks of the first round tell what later copies must hold. */
    bool is_held_up = (self->tracer.awaited || backlog->rounds.count > 1) && backlog->newest > 1;
    bool has_room = backlog->rounds.count < MOST_OPEN_ROUNDS && backlog->bytes < MOST_READY_BYTES &&
                    (!self->behind_since || clock_now() - self->behind_since < LONGEST_BACKLOG);
    return is_held_up && has_room && self->next_turn == self->queue.count &&
           !self->tracer.must_exit && priority_is_frugal(&self->tracer.priority);
}

static void relax(struct live_capturer *self)
{
    struct priority *priority = &self->tracer.priority;
    if (priority->raised && !(priority_suits_tick(priority) && is_fresh(self)))
        priority_raise(priority, false);
}

static struct capture *next(struct capturer *capturer)
{
    struct live_capturer *self = self_of(capturer);
    struct tracer *tracer = &self->tracer;
    struct backlog *backlog = &self->backlog;
    bool is_quiet = !tracer->count && !tracer->done.count && !tracer->priority.raised &&
                    backlog->rounds.count == 1;
    struct capture *ready = is_quiet ? backlog_take(backlog) : NULL;
    if (ready)
        return ready;
    for (tracer_poll(tracer);;) {
        collect_stops(self);
        if (may_take_turn(self) && turn_is_urgent(self)) {
            take_turn(self);
            continue;
        }
        if (tracer->must_exit && !tracer->awaited)
            return NULL;
        if (may_read_ahead(self) && clock_now() >= self->alarm) {
            if (enqueue_latecomers(self))
                continue;
            return NULL;
        }
        /* A walk can open files and take milliseconds, so nobody may be waiting on it. */
        if (tracer->awaited) {
            tracer_wait(tracer, may_read_ahead(self) ? self->alarm : INT64_MAX);
            continue;
        }
        relax(self);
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

static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    struct live_capturer *self = self_of(capturer);
    struct thread *thread = thread_of(self, capture->pid, capture->tid);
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
        struct turn turn = {.thread = thread,
                            .round = self->backlog.rounds.items[0].number,
                            .request = feedback->request,
                            .is_repeat = true};
        if (capture->stack && (feedback->request.needs_same_sleep || is_late))
            turn.first = (struct first_look){true, capture->state, capture->stack->seen,
                                             capture->stack->generation};
        add_turn(self, turn);
    }
    return again;
}

static struct process *process_of(struct capturer *capturer, pid_t pid)
{
    const struct thread_list *list = list_of(self_of(capturer), pid);
    return list ? &list->process->process : NULL;
}

static struct lock_owner find_owner(struct capturer *capturer, pid_t pid, pid_t id, bool shared)
{
    const struct live_capturer *self = self_of(capturer);
    const struct thread_list *own = list_of(self, pid);
    const struct thread *thread = thread_list_find_inner(own, id);
    VEC_FOR (entry, self->lists)
        if (!thread && shared && !own->process->is_nested && !entry->list->process->is_nested)
            thread = thread_list_find_inner(entry->list, id);
    struct lock_owner owner = {0};
    if (thread) {
        owner =
            (struct lock_owner){.pid = thread->list->process->process.pid, .tid = thread->task.tid};
        memcpy(owner.name, thread->name, sizeof(owner.name));
    }
    return owner;
}

static bool peek(struct capturer *capturer, struct thread_id id, struct system_call *call,
                 struct task_counters *counters)
{
    struct thread *thread = thread_of(self_of(capturer), id.pid, id.tid);
    return thread && task_read_call(&thread->task, call) == 0 && !call->running &&
           task_read_counters(&thread->task, counters) == 0;
}

static bool next_waking(struct capturer *capturer, struct waking_capture *waking)
{
    struct live_capturer *self = self_of(capturer);
    if (self->next_waking == self->cut->wakings.count)
        return false;
    const struct record *record = self->cut->wakings.items[self->next_waking++];
    struct thread *waker =
        record->waker_kind == WAKER_THREAD
            ? thread_of(self, (pid_t)record->thread.pid, (pid_t)record->thread.tid)
            : NULL;
    *waking = cut_reader_read_waking(self->cut, record, waker, self->tracer.buffer);
    return true;
}

static bool next_delays(struct capturer *capturer, struct thread_delays *delays)
{
    struct live_capturer *self = self_of(capturer);
    if (self->next_delays == self->cut->delays.count)
        return false;
    *delays = self->cut->delays.items[self->next_delays++];
    return true;
}

/* Fails only if nothing but BPF will do. */
static bool try_bpf(struct live_capturer *self, struct error *error)
{
    AUTO_ERROR struct error why = {0};
    if (self->settings->choice == CHOOSE_PTRACE)
        return true;
    self->cut = cut_create(self->settings, &why);
    if (!self->cut && self->settings->choice == CHOOSE_BPF)
        return fail(error, "cannot use BPF: %s", why.lines.items[0]);
    if (!self->cut) {
        self->capturer.why_not_bpf = xstrdup(why.lines.items[0]);
        return true;
    }
    self->capturer.kind = CAPTURED_BY_BPF;
    self->ops.next_waking = self->settings->wakers ? next_waking : NULL;
    self->ops.next_delays = self->settings->delays ? next_delays : NULL;
    return true;
}

struct capturer *live_capturer_create(const struct capture_settings *settings,
                                      struct catalog *catalog, struct error *error)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of,
                                            .find_owner = find_owner,
                                            .peek = peek};
    struct live_capturer *self = xcalloc(1, sizeof(*self));
    self->ops = ops;
    self->capturer.ops = &self->ops;
    self->capturer.kind = CAPTURED_BY_PTRACE;
    self->capturer.wakes_sleepers = settings->stop == STOP_EACH;
    self->settings = settings;
    self->alarm = INT64_MAX;
    self->cpus = settings->is_thrifty ? sysconf(_SC_NPROCESSORS_ONLN) : 0;
    self->reader = (struct thread_reader){.settings = settings, .tracer = &self->tracer};
    tracer_init(&self->tracer, &self->capturer.pauses);
    /* First, as the processes may take all descriptors that are left. */
    bool has_way = try_bpf(self, error);
    if (!has_way || !process_set_init(&self->set, settings, catalog, error)) {
        live_capturer_destroy(&self->capturer);
        return NULL;
    }
    self->capturer.principal = self->set.first;
    VEC_FOR (entry, self->set.processes) {
        VEC_PUSH(self->lists, (struct list_entry){entry->pid, thread_list_create(entry->process)});
        self->capturer.first_thread_count += entry->process->process.thread_count;
    }
    return &self->capturer;
}

void live_capturer_destroy(struct capturer *capturer)
{
    struct live_capturer *self = self_of(capturer);
    if (!self)
        return;
    VEC_FOR (entry, self->lists)
        thread_list_destroy(entry->list);
    process_set_deinit(&self->set);
    tracer_deinit(&self->tracer);
    cut_destroy(self->cut);
    free(self->capturer.why_not_bpf);
    free(self->lists.items);
    free(self->queue.items);
    backlog_deinit(&self->backlog);
    free(self);
}

void live_capturer_enter(struct capturer *capturer)
{
    tracer_enter(&self_of(capturer)->tracer);
}

void live_capturer_leave(struct capturer *capturer)
{
    tracer_leave(&self_of(capturer)->tracer);
}

bool live_capturer_needs_new_thread(const struct capturer *capturer)
{
    return self_of(capturer)->tracer.must_exit;
}

void live_capturer_sleep(struct capturer *capturer, int64_t until, int fd)
{
    struct tracer *tracer = &self_of(capturer)->tracer;
    priority_raise(&tracer->priority, tracer->count || priority_suits_tick(&tracer->priority));
    tracer_sleep(tracer, until, fd);
}

void live_capturer_set_alarm(struct capturer *capturer, int64_t time)
{
    self_of(capturer)->alarm = time;
}

void live_capturer_read_ahead(struct capturer *capturer, bool is_last)
{
    struct live_capturer *self = self_of(capturer);
    tracer_note_round(&self->tracer);
    open_round(self, is_last);
    if (!self->behind_since)
        self->behind_since = self->round_began;
}

size_t live_capturer_open_rounds(const struct capturer *capturer)
{
    return self_of(capturer)->backlog.rounds.count;
}

bool live_capturer_has_processes(const struct capturer *capturer)
{
    VEC_FOR (entry, self_of(capturer)->set.processes)
        if (!entry->process->is_gone)
            return true;
    return false;
}

void live_capturer_conclude(struct capturer *capturer)
{
    struct live_capturer *self = self_of(capturer);
    process_set_conclude(&self->set);
    bool waited = false;
    VEC_FOR (entry, self->lists) {
        if (self->cut && !entry->list->was_missed)
            continue;
        if (entry->list->tracer && !entry->list->warned_of_tracer && !waited) {
            clock_sleep(10 * MILLISECOND); /* long enough for another pmp to let go */
            waited = true;
        }
        thread_list_check_tracer(entry->list);
    }
}

bool live_capturer_holds_threads(const struct capturer *capturer)
{
    return self_of(capturer)->tracer.count > 0;
}

void live_capturer_count_open_pauses(struct capturer *capturer)
{
    tracer_count_open_pauses(&self_of(capturer)->tracer);
}
