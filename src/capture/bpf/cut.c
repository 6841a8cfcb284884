#include "capture/bpf/cut.h"

#include <stdatomic.h>
#include <stdlib.h>

_Static_assert((int)MEASURED_DELAYS == (int)DELAY_BUCKETS, "the program counts in pmp's buckets");

static struct bpf_side loaded_ahead;

void cut_load_ahead(const struct capture_settings *settings)
{
    AUTO_ERROR struct error ignored = {0};
    if (bpf_side_init(&loaded_ahead, settings->wakers, &ignored))
        return;
    bpf_side_deinit(&loaded_ahead);
    loaded_ahead = (struct bpf_side){0};
}

struct cut *cut_create(const struct capture_settings *settings, struct error *error)
{
    struct cut *cut = xcalloc(1, sizeof(*cut));
    *cut = (struct cut){.settings = settings,
                        .threads.value_size = sizeof(struct cut_thread),
                        .processes.value_size = sizeof(struct cut_process)};
    cut->side = loaded_ahead;
    loaded_ahead = (struct bpf_side){0};
    if (!cut->side.loaded && !bpf_side_init(&cut->side, settings->wakers, error)) {
        cut_destroy(cut);
        return NULL;
    }
    struct control *control = &cut->side.ledger->control;
    control->wants_kernel = settings->kernel;
    control->wants_wakers = settings->wakers;
    control->wants_delays = settings->delays;
    return cut;
}

/* Releases what belongs to those that were in no cut since that one. */
static void forget_absent(struct cut *cut, uint64_t since)
{
    size_t kept = 0;
    VEC_FOR (tid, cut->tids_with_memory) {
        struct cut_thread *thread = thread_map_find(&cut->threads, *tid);
        if (thread->cut >= since) {
            cut->tids_with_memory.items[kept++] = *tid;
            continue;
        }
        if (thread->wishes)
            bpf_side_wish_for_thread(&cut->side, *tid, NULL);
        free(thread->wishes);
        free(thread->delays);
        *thread = (struct cut_thread){0};
    }
    cut->tids_with_memory.count = kept;
    kept = 0;
    VEC_FOR (pid, cut->pids) {
        struct cut_process *process = thread_map_find(&cut->processes, *pid);
        if (process->cut >= since) {
            cut->pids.items[kept++] = *pid;
            continue;
        }
        bpf_side_wish_for_process(&cut->side, *pid, NULL);
        close_descriptor(&process->watch);
        *process = (struct cut_process){0};
    }
    cut->pids.count = kept;
}

void cut_destroy(struct cut *cut)
{
    if (!cut)
        return;
    forget_absent(cut, UINT64_MAX);
    bpf_side_deinit(&cut->side);
    thread_map_deinit(&cut->threads);
    thread_map_deinit(&cut->processes);
    free(cut->tids_with_memory.items);
    free(cut->pids.items);
    free(cut->sightings.data);
    free(cut->newcomers.items);
    free(cut->delays.items);
    free(cut->wakings.items);
    free(cut);
}

void cut_include(struct cut *cut, struct process *process)
{
    bool added;
    struct cut_process *known = thread_map_get(&cut->processes, process->pid, &added);
    if (!known->cut) {
        cpu_set_t allowed;
        if (sched_getaffinity(process->pid, sizeof(allowed), &allowed) == 0)
            CPU_OR(&cut->cpus, &cut->cpus, &allowed);
        known->watch = -1;
        VEC_PUSH(cut->pids, process->pid);
    }
    known->cut = cut->number + 1;
    wishes_update(&known->wished, &cut->side, process, cut->settings);
}

static void keep_memory_for(struct cut *cut, const struct cut_thread *thread)
{
    if (!thread->wishes && !thread->delays)
        VEC_PUSH(cut->tids_with_memory, (pid_t)thread->seen.tid);
}

static void take_delays(struct cut *cut, struct cut_thread *thread, const struct delays *all)
{
    keep_memory_for(cut, thread);
    if (!thread->delays)
        thread->delays = xcalloc(1, sizeof(*thread->delays));
    struct thread_delays new = {.thread = {(pid_t)thread->seen.pid, (pid_t)thread->seen.tid}};
    for (size_t i = 0; i < MEASURED_DELAYS; i++)
        new.counts[i] = all->counts[i] - MIN(all->counts[i], thread->delays->counts[i]);
    *thread->delays = *all;
    VEC_PUSH(cut->delays, new);
}

static void take_sightings(struct cut *cut)
{
    const char *end = cut->sightings.data + cut->sightings.length;
    for (const char *at = cut->sightings.data; at && at + sizeof(struct sighting) <= end;) {
        const struct sighting *seen = (const void *)at;
        bool added;
        struct cut_thread *thread = thread_map_get(&cut->threads, (pid_t)seen->tid, &added);
        if (!thread->cut || thread->cut + 1 < cut->number)
            VEC_PUSH(cut->newcomers, (struct thread_id){(pid_t)seen->pid, (pid_t)seen->tid});
        thread->cut = cut->number;
        thread->seen = *seen;
        thread->record = seen->record ? &cut->side.ledger->records[seen->record - 1] : NULL;
        CPU_SET(seen->cpu, &cut->cpus);
        at += sizeof(*seen);
        if ((seen->flags & SIGHTED_DELAYS) && at + sizeof(struct delays) <= end) {
            take_delays(cut, thread, (const void *)at);
            at += sizeof(struct delays);
        }
    }
}

/* Later sightings of a thread have higher numbers. */
static uint64_t order_of(const struct sighting *seen)
{
    return 2 * seen->departures + (seen->flags & SIGHTED_ON_CPU);
}

#define FOR_RECORDS(record, cut, bank)                                                             \
    for (struct record * (record) = (cut)->side.ledger->records + (size_t)(bank)*BANK_RECORDS,     \
                         *end = (record) +                                                         \
                                MIN((cut)->side.ledger->control.used[bank].records, BANK_RECORDS); \
         (record) < end; (record)++)

/* pmp's own CPU is cut as pmp got it, so what was woken there since still sleeps. */
static void take_records(struct cut *cut, unsigned bank, int own_cpu)
{
    FOR_RECORDS(record, cut, bank)
    {
        struct cut_thread *thread =
            record->kind == RECORD_COPY ? cut_find_thread(cut, (pid_t)record->thread.tid) : NULL;
        if (thread && order_of(&record->thread) >= order_of(&thread->seen)) {
            thread->seen = record->thread;
            thread->record = record;
        }
    }
    FOR_RECORDS(record, cut, bank)
    {
        struct cut_thread *thread =
            record->kind == RECORD_WOKEN ? cut_find_thread(cut, (pid_t)record->thread.tid) : NULL;
        if (thread && record->thread.departures == thread->seen.departures &&
            (int)record->thread.cpu != own_cpu)
            thread->seen.state = 0;
    }
}

static void empty_bank(struct cut *cut, unsigned bank)
{
    FOR_RECORDS(record, cut, bank)
    record->kind = RECORD_UNFINISHED;
    cut->side.ledger->control.used[bank] = (struct bank_use){0};
}

static void arm(struct cut *cut, unsigned bank, pid_t only_tid)
{
    struct control *control = &cut->side.ledger->control;
    control->bank = bank;
    control->only_tid = (uint32_t)only_tid;
    memset(control->armed, true, sizeof(control->armed));
    atomic_thread_fence(memory_order_seq_cst);
    control->is_armed = true;
    atomic_thread_fence(memory_order_seq_cst);
    cut->sightings.length = 0;
}

/* Returns pmp's own CPU. */
static int interrupt_and_disarm(struct cut *cut, bool interrupts)
{
    int own = sched_getcpu(), left = interrupts ? CPU_COUNT(&cut->cpus) : 0;
    for (int cpu = 0; left; cpu++)
        if (CPU_ISSET(cpu, &cut->cpus)) {
            left--;
            if (cpu != own)
                bpf_side_interrupt(&cut->side, cpu);
        }
    cut->side.ledger->control.is_armed = false;
    atomic_thread_fence(memory_order_seq_cst);
    return own;
}

void cut_take(struct cut *cut)
{
    struct control *control = &cut->side.ledger->control;
    unsigned bank = ++cut->number % 2;
    VEC_FOR (pid, cut->pids) {
        struct cut_process *process = thread_map_find(&cut->processes, *pid);
        if (process->cut == cut->number && process->watch < 0)
            process->watch = bpf_side_watch(&cut->side, *pid, 0);
    }
    empty_bank(cut, bank);
    control->waker_bank = bank;
    arm(cut, bank, 0);
    VEC_FOR (pid, cut->pids) {
        struct cut_process *process = thread_map_find(&cut->processes, *pid);
        if (process->cut == cut->number)
            bpf_side_list(process->watch, &cut->sightings);
        if (!task_has_room_beside(process->watch))
            close_descriptor(&process->watch);
    }
    int own_cpu = interrupt_and_disarm(cut, true);

    cut->newcomers.count = cut->delays.count = cut->wakings.count = 0;
    take_sightings(cut);
    take_records(cut, bank, own_cpu);
    FOR_RECORDS(record, cut, !bank)
    if (record->kind == RECORD_WAKING)
        VEC_PUSH(cut->wakings, record);
    forget_absent(cut, cut->number);
    thread_map_end_round(&cut->threads);
    thread_map_end_round(&cut->processes);
}

void cut_retake(struct cut *cut, struct process *process, pid_t tid)
{
    struct cut_thread *thread = cut_find_thread(cut, tid);
    struct cut_process *known = thread_map_find(&cut->processes, process->pid);
    AUTO_CLOSE int watch = bpf_side_watch(&cut->side, 0, tid);
    if (!thread || !known)
        return;
    wishes_update(&known->wished, &cut->side, process, cut->settings);
    thread->record = NULL;
    thread->seen.flags |= SIGHTED_EXITING; /* unless it is seen again */
    empty_bank(cut, BANK_RETRY);
    arm(cut, BANK_RETRY, tid);
    bpf_side_list(watch, &cut->sightings);
    take_sightings(cut);
    take_records(cut, BANK_RETRY, interrupt_and_disarm(cut, !thread->record));
}

struct cut_thread *cut_find_thread(const struct cut *cut, pid_t tid)
{
    struct cut_thread *thread = thread_map_find(&cut->threads, tid);
    return thread && thread->cut == cut->number ? thread : NULL;
}

const struct cut_process *cut_find_process(const struct cut *cut, pid_t pid)
{
    const struct cut_process *process = thread_map_find(&cut->processes, pid);
    return process && process->cut == cut->number ? process : NULL;
}

void cut_wish(struct cut *cut, struct cut_thread *thread, const struct wishes *wishes)
{
    if (thread->wishes ? memcmp(thread->wishes, wishes, sizeof(*wishes)) == 0
                       : !wishes->count && !wishes->is_unwanted)
        return;
    keep_memory_for(cut, thread);
    if (!thread->wishes)
        thread->wishes = xmalloc(sizeof(*wishes));
    *thread->wishes = *wishes;
    bpf_side_wish_for_thread(&cut->side, (pid_t)thread->seen.tid, wishes);
}
