#include "capture/ptrace/capturer.h"

#include "capture/ptrace/thread_reader.h"
#include "util/clock.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* While stops are pending, captures pile up. Past this, the round waits for those stops. */
enum { MOST_READY_BYTES = 8 << 20 };
/* Another pmp holds a thread for microseconds, so a refusal is met with a few more tries. */
enum { MOST_REFUSALS = 4 };

struct list_entry {
    uint64_t pid;
    struct thread_list *list;
};

struct ptrace_capturer {
    struct capturer capturer;
    const struct capture_settings *settings;
    struct process_set set;
    VEC(struct list_entry) lists; /* one for each process of the set, by id */
    struct thread_reader reader;
    struct tracer tracer;
    bool warned_of_refusal;

    uint64_t round;
    bool is_last_round;
    turn_list queue;
    size_t next_turn;
    VEC(struct capture *) ready; /* to be handed over once no thread is being stopped */
    size_t next_ready, ready_bytes;
};

static struct ptrace_capturer *self_of(const struct capturer *capturer)
{
    return (struct ptrace_capturer *)capturer;
}

static struct thread_list *list_of(const struct ptrace_capturer *self, pid_t pid)
{
    const struct list_entry *entry = VEC_FIND(self->lists, (uint64_t)pid);
    return entry ? entry->list : NULL;
}

static struct thread *thread_of(const struct ptrace_capturer *self, pid_t pid, pid_t tid)
{
    const struct thread_list *list = list_of(self, pid);
    return list ? thread_list_find(list, tid) : NULL;
}

static void update_lists(struct ptrace_capturer *self)
{
    size_t kept = 0;
    VEC_FOR (entry, self->lists) {
        if (entry->list->process->is_gone)
            thread_list_destroy(entry->list);
        else
            self->lists.items[kept++] = *entry;
    }
    self->lists.count = kept;
    process_set_update(&self->set);
    for (size_t i = 0; self->lists.count < self->set.processes.count; i++) {
        const struct process_entry *entry = &self->set.processes.items[i];
        if (i == self->lists.count || self->lists.items[i].pid != entry->pid)
            VEC_INSERT(self->lists, i,
                       (struct list_entry){entry->pid, thread_list_create(entry->process)});
    }
    self->reader.notes_slow_reads = self->lists.count > 1;
}

static void enqueue(struct ptrace_capturer *self, const struct thread_list *list)
{
    const pid_list *tids = &self->settings->tids;
    VEC_FOR (entry, list->threads) {
        struct thread *thread = entry->thread;
        if (thread->round.number == self->round)
            continue;
        thread->round = (__typeof__(thread->round)){.number = self->round};
        thread->is_unwanted = tids->count && !pid_list_has(tids, thread->task.tid);
        VEC_PUSH(self->queue, (struct turn){.thread = thread});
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

static void begin_round(struct capturer *capturer, bool is_last)
{
    struct ptrace_capturer *self = self_of(capturer);
    self->round++;
    self->is_last_round = is_last;
    self->reader.waited = 0;
    self->next_turn = self->queue.count = 0;
    update_lists(self);
    VEC_FOR (entry, self->lists) {
        if (self->round > 1)
            thread_list_check_tracer(entry->list);
        if (!thread_list_begin_round(entry->list))
            continue;
        if (self->settings->waits && entry->list->process->process.contended.round == 1)
            find_contended_locks(entry->list);
        enqueue(self, entry->list);
    }
}

/* A birth and a death leave the number of threads as it was, so a death calls for a listing. */
static bool enqueue_latecomers(struct ptrace_capturer *self)
{
    VEC_FOR (entry, self->lists)
        if (entry->list->saw_death && !entry->list->was_listed && thread_list_update(entry->list))
            enqueue(self, entry->list);
    return self->next_turn < self->queue.count;
}

static void explain_refusal(struct ptrace_capturer *self, struct thread_list *list, int error)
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
static void requeue_missed(struct ptrace_capturer *self, const struct turn *turn)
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
        clock_sleep(100 * MICROSECOND << thread->round.refusals);
    } else if (alive && turn->refusal && status.tracer && status.tracer != gettid()) {
        list->tracer = status.tracer;
        list->traced_tid = thread->task.tid;
    } else if (alive && turn->refusal && turn->refusal != -ESRCH && !list->is_traceable) {
        explain_refusal(self, list, turn->refusal);
    }
    list->is_traceable |= alive && status.tracer;
    thread->round.refusals++;
    thread->round.cannot_stop = !patient;
    capture_destroy(turn->capture);
    VEC_PUSH(self->queue, (struct turn){.thread = thread, .request = turn->request});
}

static void add_ready(struct ptrace_capturer *self, struct capture *capture)
{
    self->ready_bytes += capture_size(capture);
    VEC_PUSH(self->ready, capture);
}

static void collect_stops(struct ptrace_capturer *self)
{
    VEC_FOR (turn, self->tracer.done) {
        turn->thread->list->is_traceable |= !turn->missed;
        if (turn->missed)
            requeue_missed(self, turn);
        else
            add_ready(self, turn->capture);
    }
    self->tracer.done.count = 0;
}

static bool may_take_turn(const struct ptrace_capturer *self)
{
    const struct tracer *tracer = &self->tracer;
    if (self->next_turn == self->queue.count || tracer->must_exit)
        return false;
    if (!tracer->awaited)
        return true;
    /* Where reads have been seen to block, the threads of other processes must not wait on them. */
    const struct turn *turn = &self->queue.items[self->next_turn];
    const struct thread_list *list = turn->thread->list;
    bool may_block = list != turn[-1].thread->list && clock_now() < list->slow_until;
    return !may_block && tracer->count < TRACER_MOST_PENDING &&
           self->ready_bytes < MOST_READY_BYTES;
}

static void take_turn(struct ptrace_capturer *self)
{
    struct turn turn = self->queue.items[self->next_turn++];
    thread_reader_take_turn(&self->reader, &turn);
    if (turn.capture && turn.capture->method == CAPTURE_STOPPED)
        tracer_ask(&self->tracer, &turn);
    else if (turn.capture)
        add_ready(self, turn.capture);
    if (self->is_last_round)
        task_close(&turn.thread->task);
    tracer_poll(&self->tracer);
}

static bool any_thread_lives(const struct ptrace_capturer *self)
{
    VEC_FOR (turn, self->queue)
        if (!turn->thread->is_gone && !turn->thread->list->process->process.space.needs_reset)
            return true;
    return false;
}

static struct capture *next(struct capturer *capturer)
{
    struct ptrace_capturer *self = self_of(capturer);
    for (;; may_take_turn(self) ? take_turn(self) : tracer_drain(&self->tracer)) {
        /* A walk can open files and take milliseconds, so nobody may be waiting on it. */
        if (self->tracer.awaited)
            continue;
        if (self->tracer.must_exit)
            return NULL;
        priority_raise(&self->tracer.priority, false);
        collect_stops(self);
        if (self->next_ready < self->ready.count)
            return self->ready.items[self->next_ready++];
        self->next_ready = self->ready.count = self->ready_bytes = 0;
        if (self->next_turn == self->queue.count && !enqueue_latecomers(self))
            break;
    }
    capturer->found_threads = any_thread_lives(self);
    return NULL;
}

static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    struct ptrace_capturer *self = self_of(capturer);
    struct thread *thread = thread_of(self, capture->pid, capture->tid);
    if (!thread)
        return false;
    bool gets_registers = feedback->request.needs_registers && !capture->request.needs_registers;
    bool again =
        feedback->again &&
        (!gets_registers || thread_reader_may_get_registers(&self->reader, thread, capture));
    if (capture->stack)
        thread->hints = feedback->hints;
    if (again || !feedback->may_reuse)
        thread->asleep.counters.valid = false;
    if (again) {
        stack_buffer_prepare(self->tracer.buffer, &thread->hints);
        VEC_PUSH(self->queue, (struct turn){.thread = thread, .request = feedback->request});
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
    const struct ptrace_capturer *self = self_of(capturer);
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

struct capturer *ptrace_capturer_create(const struct capture_settings *settings,
                                        struct catalog *catalog, struct error *error)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of,
                                            .find_owner = find_owner,
                                            .peek = peek};
    struct ptrace_capturer *self = xcalloc(1, sizeof(*self));
    self->capturer.ops = &ops;
    self->capturer.wakes_sleepers = settings->stop == STOP_EACH;
    self->settings = settings;
    self->reader = (struct thread_reader){.settings = settings, .tracer = &self->tracer};
    tracer_init(&self->tracer, &self->capturer.pauses);
    if (!process_set_init(&self->set, settings, catalog, error)) {
        ptrace_capturer_destroy(&self->capturer);
        return NULL;
    }
    self->capturer.principal = self->set.first;
    VEC_FOR (entry, self->set.processes) {
        VEC_PUSH(self->lists, (struct list_entry){entry->pid, thread_list_create(entry->process)});
        self->capturer.first_thread_count += entry->process->process.thread_count;
    }
    return &self->capturer;
}

void ptrace_capturer_destroy(struct capturer *capturer)
{
    struct ptrace_capturer *self = self_of(capturer);
    if (!self)
        return;
    VEC_FOR (entry, self->lists)
        thread_list_destroy(entry->list);
    process_set_deinit(&self->set);
    tracer_deinit(&self->tracer);
    free(self->lists.items);
    free(self->queue.items);
    free(self->ready.items);
    free(self);
}

void ptrace_capturer_enter(struct capturer *capturer)
{
    tracer_enter(&self_of(capturer)->tracer);
}

void ptrace_capturer_leave(struct capturer *capturer)
{
    tracer_leave(&self_of(capturer)->tracer);
}

bool ptrace_capturer_needs_new_thread(const struct capturer *capturer)
{
    return self_of(capturer)->tracer.must_exit;
}

void ptrace_capturer_sleep(struct capturer *capturer, int64_t until, int fd)
{
    struct tracer *tracer = &self_of(capturer)->tracer;
    tracer_sleep(tracer, until, fd);
    priority_raise(&tracer->priority, false);
}

bool ptrace_capturer_has_processes(const struct capturer *capturer)
{
    VEC_FOR (entry, self_of(capturer)->set.processes)
        if (!entry->process->is_gone)
            return true;
    return false;
}

void ptrace_capturer_conclude(struct capturer *capturer)
{
    struct ptrace_capturer *self = self_of(capturer);
    process_set_conclude(&self->set);
    bool waited = false;
    VEC_FOR (entry, self->lists) {
        if (entry->list->tracer && !entry->list->warned_of_tracer && !waited) {
            clock_sleep(10 * MILLISECOND); /* long enough for another pmp to let go */
            waited = true;
        }
        thread_list_check_tracer(entry->list);
    }
}

bool ptrace_capturer_holds_threads(const struct capturer *capturer)
{
    return self_of(capturer)->tracer.count > 0;
}

void ptrace_capturer_count_open_pauses(struct capturer *capturer)
{
    tracer_count_open_pauses(&self_of(capturer)->tracer);
}
