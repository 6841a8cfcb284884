#include "capture/bpf/snapshot.h"

#include "util/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

_Static_assert((int)MEASURED_DELAYS == (int)DELAY_BUCKETS, "the program counts in pmp's buckets");

/* The iterator takes as long to start as to visit so many threads. */
enum { START_COST = 12 };

struct snapshot *snapshot_create(const struct capture_settings *settings, pid_list *moved,
                                 struct error *error)
{
    struct snapshot *snapshot = xcalloc(1, sizeof(*snapshot));
    *snapshot = (struct snapshot){.settings = settings,
                                  .moved = moved,
                                  .threads.value_size = sizeof(struct snapshot_thread),
                                  .processes.value_size = sizeof(struct snapshot_process)};
    if (!bpf_module_init(&snapshot->bpf, settings->wakers, error)) {
        snapshot_destroy(snapshot);
        return NULL;
    }
    struct control *control = &snapshot->bpf.shared->control;
    control->wants_kernel = settings->kernel;
    control->wants_wakers = settings->wakers;
    control->wants_delays = settings->delays;
    return snapshot;
}

/* Releases what belongs to those that were in no snapshot since that one. */
static void forget_absent(struct snapshot *snapshot, uint64_t since)
{
    size_t kept = 0;
    VEC_FOR (tid, snapshot->tids_with_memory) {
        struct snapshot_thread *thread = thread_map_find(&snapshot->threads, *tid);
        if (thread->snapshot >= since || thread->is_carried) {
            snapshot->tids_with_memory.items[kept++] = *tid;
            continue;
        }
        if (thread->request)
            bpf_module_request_for_thread(&snapshot->bpf, *tid, NULL);
        free(thread->request);
        free(thread->delays);
        *thread = (struct snapshot_thread){0};
    }
    snapshot->tids_with_memory.count = kept;
    kept = 0;
    VEC_FOR (pid, snapshot->pids) {
        struct snapshot_process *process = thread_map_find(&snapshot->processes, *pid);
        if (process->snapshot >= since) {
            snapshot->pids.items[kept++] = *pid;
            continue;
        }
        bpf_module_request_for_process(&snapshot->bpf, *pid, NULL);
        close_descriptor(&process->watch);
        *process = (struct snapshot_process){0};
    }
    snapshot->pids.count = kept;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    snapshot_carry_none(snapshot);
    forget_absent(snapshot, UINT64_MAX);
    free(snapshot->visited.items);
    bpf_module_deinit(&snapshot->bpf);
    thread_map_deinit(&snapshot->threads);
    thread_map_deinit(&snapshot->processes);
    free(snapshot->tids_with_memory.items);
    free(snapshot->pids.items);
    free(snapshot->statuses.data);
    free(snapshot->newcomers.items);
    free(snapshot->delays.items);
    free(snapshot->wakings.items);
    free(snapshot);
}

void snapshot_include(struct snapshot *snapshot, struct process *process)
{
    bool added;
    struct snapshot_process *known = thread_map_get(&snapshot->processes, process->pid, &added);
    if (!known->snapshot) {
        cpu_set_t allowed;
        if (sched_getaffinity(process->pid, sizeof(allowed), &allowed) == 0)
            CPU_OR(&snapshot->cpus, &snapshot->cpus, &allowed);
        known->watch = -1;
        snapshot->needs_whole = true;
        VEC_PUSH(snapshot->pids, process->pid);
    }
    known->snapshot = snapshot->number + 1;
    page_requests_update(&known->sent, &snapshot->bpf, process, snapshot->settings);
}

static void keep_memory_for(struct snapshot *snapshot, const struct snapshot_thread *thread)
{
    if (!thread->request && !thread->delays)
        VEC_PUSH(snapshot->tids_with_memory, (pid_t)thread->seen.tid);
}

static void take_delays(struct snapshot *snapshot, struct snapshot_thread *thread,
                        const struct delays *all)
{
    keep_memory_for(snapshot, thread);
    if (!thread->delays)
        thread->delays = xcalloc(1, sizeof(*thread->delays));
    struct thread_delays new = {.thread = {(pid_t)thread->seen.pid, (pid_t)thread->seen.tid}};
    for (size_t i = 0; i < MEASURED_DELAYS; i++)
        new.counts[i] = all->counts[i] - MIN(all->counts[i], thread->delays->counts[i]);
    *thread->delays = *all;
    VEC_PUSH(snapshot->delays, new);
}

void snapshot_set_carried(struct snapshot *snapshot, struct snapshot_thread *thread,
                          bool is_carried)
{
    snapshot->carried += (size_t)(is_carried - thread->is_carried);
    if (thread->is_carried && !is_carried)
        VEC_PUSH(*snapshot->moved, (pid_t)thread->seen.tid);
    thread->is_carried = is_carried;
    if (snapshot->checked == thread)
        snapshot->checked = NULL;
}

static void visit(struct snapshot *snapshot, struct snapshot_thread *thread)
{
    if (thread->is_carried || thread->snapshot != snapshot->number)
        VEC_PUSH(snapshot->visited, thread);
    snapshot_set_carried(snapshot, thread, false);
    thread->snapshot = snapshot->number;
}

static void end_carrying(void *snapshot, void *value)
{
    struct snapshot_thread *thread = value;
    snapshot_set_carried(snapshot, thread, false);
}

void snapshot_carry_none(struct snapshot *snapshot)
{
    if (snapshot->carried)
        thread_map_visit(&snapshot->threads, end_carrying, snapshot);
    snapshot->needs_whole = true;
}

static void end_carrying_if_absent(void *snapshot, void *value)
{
    if (((struct snapshot_thread *)value)->snapshot != ((struct snapshot *)snapshot)->number)
        end_carrying(snapshot, value);
}

/* Returns how many carried threads it has found unmoved. */
static size_t take_statuses(struct snapshot *snapshot)
{
    size_t unmoved = 0;
    const char *end = snapshot->statuses.data + snapshot->statuses.length;
    for (const char *at = snapshot->statuses.data;
         at && at + sizeof(struct thread_status) <= end;) {
        const struct thread_status *seen = (const void *)at;
        bool added;
        struct snapshot_thread *thread =
            thread_map_get(&snapshot->threads, (pid_t)seen->tid, &added);
        if (thread->is_carried && memcmp(&thread->seen, seen, sizeof(*seen)) == 0) {
            unmoved += thread->snapshot != snapshot->number;
            thread->snapshot = snapshot->number;
            snapshot->checked = snapshot->checked ? snapshot->checked : thread;
            at += sizeof(*seen);
            continue;
        }
        if (!thread->is_carried && (!thread->snapshot || thread->snapshot + 1 < snapshot->number))
            VEC_PUSH(snapshot->newcomers, (struct thread_id){(pid_t)seen->pid, (pid_t)seen->tid});
        /* A thread that is listed twice is copied only the first time. */
        bool is_again = thread->snapshot == snapshot->number && !(seen->flags & STATUS_ON_CPU) &&
                        thread->seen.departures == seen->departures;
        visit(snapshot, thread);
        thread->seen = *seen;
        thread->record = seen->record ? &snapshot->bpf.shared->records[seen->record - 1]
                         : is_again   ? thread->record
                                      : NULL;
        CPU_SET(seen->cpu, &snapshot->cpus);
        at += sizeof(*seen);
        if ((seen->flags & STATUS_DELAYS) && at + sizeof(struct delays) <= end) {
            take_delays(snapshot, thread, (const void *)at);
            at += sizeof(struct delays);
        }
    }
    return unmoved;
}

/* Later statuses of a thread have higher numbers. */
static uint64_t order_of(const struct thread_status *seen)
{
    return 2 * seen->departures + (seen->flags & STATUS_ON_CPU);
}

#define FOR_RECORDS(record, snapshot, buffer)                                                      \
    for (struct record *                                                                           \
             (record) = (snapshot)->bpf.shared->records + (size_t)(buffer)*BUFFER_RECORDS,         \
             *end = (record) +                                                                     \
                    MIN((snapshot)->bpf.shared->control.used[buffer].records, BUFFER_RECORDS);     \
         (record) < end; (record)++)

/* pmp's own CPU is taken as pmp got it, so what was woken there since still sleeps. */
static void take_records(struct snapshot *snapshot, unsigned buffer, int own_cpu)
{
    FOR_RECORDS(record, snapshot, buffer)
    {
        struct snapshot_thread *thread =
            record->kind == RECORD_COPY ? snapshot_find_thread(snapshot, (pid_t)record->thread.tid)
                                        : NULL;
        if (thread && order_of(&record->thread) >= order_of(&thread->seen)) {
            visit(snapshot, thread);
            thread->seen = record->thread;
            thread->record = record;
        }
    }
    FOR_RECORDS(record, snapshot, buffer)
    {
        struct snapshot_thread *thread =
            record->kind == RECORD_WOKEN ? snapshot_find_thread(snapshot, (pid_t)record->thread.tid)
                                         : NULL;
        if (thread && record->thread.departures == thread->seen.departures &&
            (int)record->thread.cpu != own_cpu) {
            visit(snapshot, thread);
            thread->seen.state = 0;
        }
    }
}

static void take_wakings(struct snapshot *snapshot, unsigned buffer)
{
    FOR_RECORDS(record, snapshot, buffer)
    {
        if (__atomic_load_n(&record->kind, __ATOMIC_ACQUIRE) != RECORD_WAKING)
            continue;
        record->kind = RECORD_TAKEN;
        VEC_PUSH(snapshot->wakings, record);
    }
}

static void empty_buffer(struct snapshot *snapshot, unsigned buffer)
{
    FOR_RECORDS(record, snapshot, buffer)
    record->kind = RECORD_UNFINISHED;
    snapshot->bpf.shared->control.used[buffer] = (struct buffer_use){0};
}

static void arm(struct snapshot *snapshot, unsigned buffer, pid_t only_tid)
{
    struct control *control = &snapshot->bpf.shared->control;
    control->buffer = buffer;
    control->only_tid = (uint32_t)only_tid;
    memset(control->armed, true, sizeof(control->armed));
    atomic_thread_fence(memory_order_seq_cst);
    control->is_armed = true;
    atomic_thread_fence(memory_order_seq_cst);
    snapshot->statuses.length = 0;
}

/* Returns pmp's own CPU. */
static int interrupt_and_disarm(struct snapshot *snapshot, bool interrupts)
{
    int own = sched_getcpu(), left = interrupts ? CPU_COUNT(&snapshot->cpus) : 0;
    for (int cpu = 0; left; cpu++)
        if (CPU_ISSET(cpu, &snapshot->cpus)) {
            left--;
            if (cpu != own)
                bpf_module_interrupt(&snapshot->bpf, cpu);
        }
    snapshot->bpf.shared->control.is_armed = false;
    atomic_thread_fence(memory_order_seq_cst);
    return own;
}

/* Adds the carried threads that have moved to `tids`. Returns false if that is not all that has
 * happened. */
static bool read_moves(struct snapshot *snapshot, pid_list *tids)
{
    const struct control *control = &snapshot->bpf.shared->control;
    uint64_t count = __atomic_load_n(&control->move_count, __ATOMIC_ACQUIRE),
             number = snapshot->moves_read;
    for (snapshot->moves_read = count; number < count; number++) {
        uint64_t move = __atomic_load_n(&control->moves[number % MOST_MOVES], __ATOMIC_RELAXED);
        const struct snapshot_thread *thread = thread_map_find(&snapshot->threads, (pid_t)move);
        if (move >> 32 != (uint32_t)number || !thread)
            return false;
        if (thread->is_carried)
            VEC_PUSH(*tids, (pid_t)move);
    }
    return true;
}

/* Returns false if the iterator does not find it. */
static bool list_one(struct snapshot *snapshot, pid_t tid)
{
    size_t before = snapshot->statuses.length;
    AUTO_CLOSE int watch = bpf_module_watch(&snapshot->bpf, 0, tid);
    bpf_module_list(watch, &snapshot->statuses);
    return snapshot->statuses.length > before;
}

/* A freezer changes states with no event. It takes a whole cgroup, so one carried thread is enough
 * to tell. */
static bool may_be_frozen(struct snapshot *snapshot)
{
    const struct snapshot_thread *checked = snapshot->checked;
    bool is_same = checked && list_one(snapshot, (pid_t)checked->seen.tid) &&
                   memcmp(snapshot->statuses.data, &checked->seen, sizeof(checked->seen)) == 0;
    return !is_same;
}

/* Returns false if all threads must be listed. */
static bool list_some(struct snapshot *snapshot)
{
    AUTO_FREE pid_list tids = {0};
    VEC_FOR (thread, snapshot->visited)
        if (!(*thread)->is_carried)
            VEC_PUSH(tids, (pid_t)(*thread)->seen.tid);
    bool is_enough =
        read_moves(snapshot, &tids) && !snapshot->needs_whole && !snapshot->finds_only_leaders &&
        (tids.count + 1) * START_COST < snapshot->pids.count * START_COST + snapshot->carried &&
        clock_now() - snapshot->whole_time < SECOND && !may_be_frozen(snapshot);
    for (size_t i = 0; is_enough && i < tids.count; i++)
        is_enough = list_one(snapshot, tids.items[i]);
    return is_enough;
}

static void list_all(struct snapshot *snapshot)
{
    snapshot->needs_whole = false;
    snapshot->whole_time = clock_now();
    VEC_FOR (pid, snapshot->pids) {
        struct snapshot_process *process = thread_map_find(&snapshot->processes, *pid);
        if (process->snapshot == snapshot->number)
            bpf_module_list(process->watch, &snapshot->statuses);
        if (!task_has_room_beside(process->watch))
            close_descriptor(&process->watch);
    }
}

void snapshot_take(struct snapshot *snapshot)
{
    struct control *control = &snapshot->bpf.shared->control;
    unsigned buffer = ++snapshot->number % 2;
    VEC_FOR (pid, snapshot->pids) {
        struct snapshot_process *process = thread_map_find(&snapshot->processes, *pid);
        snapshot->needs_whole |= process->snapshot != snapshot->number;
        if (process->snapshot == snapshot->number && process->watch < 0)
            process->watch = bpf_module_watch(&snapshot->bpf, *pid, 0);
    }
    empty_buffer(snapshot, buffer);
    control->waker_buffer = buffer;
    arm(snapshot, buffer, 0);
    snapshot->is_whole = !list_some(snapshot);
    if (snapshot->is_whole)
        list_all(snapshot);
    int own_cpu = interrupt_and_disarm(snapshot, true);

    snapshot->newcomers.count = snapshot->delays.count = snapshot->wakings.count =
        snapshot->visited.count = 0;
    if (take_statuses(snapshot) != snapshot->carried && snapshot->is_whole)
        thread_map_visit(&snapshot->threads, end_carrying_if_absent, snapshot);
    take_records(snapshot, buffer, own_cpu);
    /* A thread that was woken during this snapshot is seen awake in it, so its waking is due now.
     */
    take_wakings(snapshot, !buffer);
    take_wakings(snapshot, buffer);
    forget_absent(snapshot, snapshot->number);
    if (snapshot->is_whole)
        thread_map_end_round(&snapshot->threads);
    thread_map_end_round(&snapshot->processes);
}

void snapshot_retake(struct snapshot *snapshot, struct process *process, pid_t tid)
{
    struct snapshot_thread *thread = snapshot_find_thread(snapshot, tid);
    struct snapshot_process *known = thread_map_find(&snapshot->processes, process->pid);
    if (!thread || !known)
        return;
    page_requests_update(&known->sent, &snapshot->bpf, process, snapshot->settings);
    thread->record = NULL;
    thread->seen.flags |= STATUS_EXITING; /* unless it is seen again */
    empty_buffer(snapshot, RETRY_BUFFER);
    arm(snapshot, RETRY_BUFFER, tid);
    if (snapshot->finds_only_leaders || !list_one(snapshot, tid)) {
        AUTO_CLOSE int watch = bpf_module_watch(&snapshot->bpf, process->pid, 0);
        bpf_module_list(watch, &snapshot->statuses);
        snapshot->finds_only_leaders |= snapshot->statuses.length > 0;
    }
    take_statuses(snapshot);
    take_records(snapshot, RETRY_BUFFER, interrupt_and_disarm(snapshot, !thread->record));
}

struct snapshot_thread *snapshot_find_thread(const struct snapshot *snapshot, pid_t tid)
{
    struct snapshot_thread *thread = thread_map_find(&snapshot->threads, tid);
    return thread && (thread->snapshot == snapshot->number || thread->is_carried) ? thread : NULL;
}

const struct snapshot_process *snapshot_find_process(const struct snapshot *snapshot, pid_t pid)
{
    const struct snapshot_process *process = thread_map_find(&snapshot->processes, pid);
    return process && process->snapshot == snapshot->number ? process : NULL;
}

void snapshot_request_pages(struct snapshot *snapshot, struct snapshot_thread *thread,
                            const struct page_request *request)
{
    if (thread->request ? memcmp(thread->request, request, sizeof(*request)) == 0
                        : !request->count && !request->is_unwanted)
        return;
    keep_memory_for(snapshot, thread);
    if (!thread->request)
        thread->request = xmalloc(sizeof(*request));
    *thread->request = *request;
    bpf_module_request_for_thread(&snapshot->bpf, (pid_t)thread->seen.tid, request);
}
