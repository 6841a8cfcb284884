/*
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The kernel's side of a cut; cut.h says how one is taken. It copies whole pages, and knows nothing
 * of what is in them. A thread is a target once the iterator has given it a struct mark.
 */
#include "capture/bpf/shared.h"
#include "profile/waker.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

char LICENSE[] SEC("license") = "GPL";

/* The few members that are used. The loader finds their places in the running kernel. */
#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct upid {
    int nr;
};
struct pid {
    unsigned level;
    struct upid numbers[1];
};
struct mm_struct {
    unsigned long start_stack, arg_start;
};
struct sched_info {
    unsigned long pcount;
    unsigned long long run_delay, last_arrival, last_queued;
};
struct sched_entity {
    __u64 sum_exec_runtime;
};
struct thread_info {
    __u32 cpu;
};
struct thread_struct {
    unsigned long fsbase; /* x86-64 */
    struct {
        unsigned long tp_value;
    } uw; /* AArch64 */
};
struct task_struct {
    struct thread_info thread_info;
    unsigned __state, flags;
    void *stack;
    int on_cpu, pid;
    struct sched_entity se;
    struct sched_info sched_info;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long nvcsw, nivcsw;
    char comm[16];
    struct thread_struct thread;
};
struct task_struct___small {
    __u8 on_cpu;
};
struct hrtimer {
    void *base;
};
struct timer_list {
    unsigned long expires;
};
struct bpf_iter_meta {
    struct seq_file *seq;
    __u64 seq_num;
};
struct bpf_iter__task {
    struct bpf_iter_meta *meta;
    struct task_struct *task;
};
#pragma clang attribute pop

enum { PF_EXITING = 4, PF_IO_WORKER = 0x10, RED_ZONE = 128 };
/* How much of a stack is copied where its end is known, and where it is not. */
enum { MOST_STACK = 256 << 10, BLIND_STACK = 64 << 10, DESCRIPTOR = 0x900, LONGEST_TEXT = 2048 };

struct mark {
    __u32 tid, pid;
    __u64 copied;  /* its departures at its last copy off a CPU, plus one */
    __u64 sampled; /* the same when it was last seen asleep in a round */
    __u64 left_at; /* when it last left a CPU; or was first seen */
    bool has_left, has_new_delays;
    __u64 wait_time;
    struct delays delays;
};

/* What was in a place of the iterator's order last time. It is far cheaper to reach than a mark. */
struct regular {
    __u64 departures;
    __u32 kernel_id, tid, pid, unused;
};

#define MAP(name, kind, size, flags, key_type, value_type)                                         \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, size);                                                                 \
        __uint(map_flags, flags);                                                                  \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

typedef char page_bytes[COPIED_PAGE];
MAP(marks, BPF_MAP_TYPE_TASK_STORAGE, 0, BPF_F_NO_PREALLOC, int, struct mark);
MAP(ledgers, BPF_MAP_TYPE_ARRAY, 1, BPF_F_MMAPABLE, __u32, struct ledger);
MAP(pages, BPF_MAP_TYPE_ARRAY, ALL_PAGES, BPF_F_MMAPABLE, __u32, page_bytes);
MAP(thread_wishes, BPF_MAP_TYPE_HASH, 4096, BPF_F_NO_PREALLOC, __u32, struct wishes);
MAP(process_wishes, BPF_MAP_TYPE_HASH, 16384, BPF_F_NO_PREALLOC, __u32, struct process_wishes);
MAP(regulars, BPF_MAP_TYPE_ARRAY, 16384, 0, __u32, struct regular);
MAP(timed_out, BPF_MAP_TYPE_PERCPU_ARRAY, 1, 0, __u32, __u64);

#define INLINE static __always_inline

INLINE struct ledger *find_ledger(void)
{
    return bpf_map_lookup_elem(&ledgers, &(__u32){0});
}

INLINE bool is_armed_on(const struct ledger *ledger, __u32 cpu)
{
    return ledger->control.is_armed && ledger->control.armed[cpu % MOST_CPUS];
}

INLINE bool is_wanted(const struct ledger *ledger, const struct mark *mark)
{
    return !ledger->control.only_tid || ledger->control.only_tid == mark->tid;
}

INLINE __u64 departures_of(const struct task_struct *task)
{
    return *(volatile const unsigned long *)&task->nvcsw +
           *(volatile const unsigned long *)&task->nivcsw;
}

/* It is an int in some kernels, and a byte in others. */
INLINE bool is_on_cpu(const struct task_struct *task)
{
    if (bpf_core_field_size(task->on_cpu) == 1)
        return ((const volatile struct task_struct___small *)task)->on_cpu;
    return ((const volatile struct task_struct *)task)->on_cpu;
}

INLINE void sight(struct sighting *sighting, const struct task_struct *task, __u32 tid, __u32 pid)
{
    *sighting = (struct sighting){.tid = tid,
                                  .pid = pid,
                                  .departures = departures_of(task),
                                  .run_time = task->se.sum_exec_runtime,
                                  .state = task->__state,
                                  .cpu = task->thread_info.cpu,
                                  .flags = (task->flags & PF_EXITING ? SIGHTED_EXITING : 0) |
                                           (task->flags & PF_IO_WORKER ? SIGHTED_IO_WORKER : 0)};
    sighting->slices = sighting->departures;
    if (bpf_core_field_exists(task->sched_info)) {
        sighting->wait_time = task->sched_info.run_delay;
        sighting->slices = task->sched_info.pcount;
    }
    const volatile __u64 *name = (const void *)task->comm;
    __u64 words[] = {name[0], name[1]};
    __builtin_memcpy(sighting->name, words, sizeof(words));
}

/* One record that is being written. */
struct job {
    struct ledger *ledger;
    struct record *record;
    struct task_struct *task;
    const struct wishes *list; /* of the pages to copy, or NULL for those from `start` on */
    __u64 start;
    __u32 bank, most_pages;
};

/* Returns the record's place plus one, or 0. It may use `share` quarters of the bank. */
INLINE __u32 begin_job(struct job *job, struct ledger *ledger, __u32 bank, __u32 share)
{
    if (bank >= BANKS || ledger->control.used[bank].records >= BANK_RECORDS / 4 * share)
        return 0;
    __u32 number = __sync_fetch_and_add(&ledger->control.used[bank].records, 1);
    __u64 place = (__u64)bank * BANK_RECORDS + number;
    asm volatile("" : "+r"(place)); /* so that the verifier sees the bound of this very number */
    if (number >= BANK_RECORDS || place >= (__u64)BANKS * BANK_RECORDS)
        return 0;
    struct record *record = &ledger->records[place];
    *job = (struct job){.ledger = ledger,
                        .record = record,
                        .bank = bank,
                        .most_pages = (bank == BANK_RETRY ? RETRY_PAGES : BANK_PAGES) / 4 * share};
    record->last_page = record->kernel_frames = record->is_incomplete = 0;
    record->time = bpf_ktime_get_ns();
    return place + 1;
}

INLINE void finish_job(const struct job *job, enum record_kind kind)
{
    __sync_lock_test_and_set(&job->record->kind, kind);
}

INLINE void *take_page(struct job *job, __u32 *place)
{
    __u64 bank = job->bank;
    asm volatile("" : "+r"(bank));
    if (bank >= BANKS)
        return NULL;
    __u32 *used = &job->ledger->control.used[bank].pages;
    __u32 number = *used < job->most_pages ? __sync_fetch_and_add(used, 1) : BANK_PAGES;
    *place = bank * BANK_PAGES + number;
    void *page = number < job->most_pages ? bpf_map_lookup_elem(&pages, place) : NULL;
    job->record->is_incomplete |= !page;
    return page;
}

/* What cannot be read is left as zeros. Only the iterator may sleep, and only it reads others. */
INLINE void read_user(const struct job *job, void *bytes, __u32 size, __u64 address, bool is_other)
{
    if (is_other)
        bpf_copy_from_user_task(bytes, size, (void *)address, job->task, 0);
    else
        bpf_probe_read_user(bytes, size, (void *)address);
}

INLINE long copy_page(__u32 index, struct job *job, bool is_other)
{
    __u64 address = job->list ? job->list->pages[index % MOST_WISHED_PAGES]
                              : job->start + (__u64)index * COPIED_PAGE;
    __u32 place = 0;
    void *page = take_page(job, &place);
    __u64 label = place;
    asm volatile("" : "+r"(label));
    if (!page || label >= ALL_PAGES)
        return 1;
    read_user(job, page, COPIED_PAGE, address, is_other);
    job->ledger->labels[label] =
        (struct page_label){.address = address, .previous = job->record->last_page};
    job->record->last_page = place + 1;
    return 0;
}

static long copy_own_page(__u32 index, void *job)
{
    return copy_page(index, job, false);
}

static long copy_others_page(__u32 index, void *job)
{
    return copy_page(index, job, true);
}

INLINE void copy_list(struct job *job, const struct wishes *list, bool is_other)
{
    job->list = list;
    bpf_loop(list->count, is_other ? copy_others_page : copy_own_page, job, 0);
}

INLINE void copy_range(struct job *job, __u64 start, __u64 size, bool is_other)
{
    job->list = NULL;
    job->start = start - start % COPIED_PAGE;
    __u32 count = start && size ? (start % COPIED_PAGE + size + COPIED_PAGE - 1) / COPIED_PAGE : 0;
    bpf_loop(count, is_other ? copy_others_page : copy_own_page, job, 0);
}

INLINE void copy_session(struct job *job, const struct process_wishes *wishes, bool is_other)
{
    __u64 session = 0, text = 0,
          slot = wishes->slot ? job->record->thread_pointer + wishes->slot : 0;
    if (slot) {
        copy_range(job, slot, sizeof(session), is_other);
        read_user(job, &session, sizeof(session), slot, is_other);
        copy_range(job, session, wishes->size, is_other);
    }
    if (wishes->text && (session || !slot))
        read_user(job, &text, sizeof(text), session + wishes->text, is_other);
    copy_range(job, text, LONGEST_TEXT, is_other);
    copy_range(job, job->record->title, wishes->has_title ? 256 : 0, is_other);
}

/* A thread's descriptor lies at the end of its stack. The first thread's ends at the arguments. */
INLINE __u64 guess_stack_size(const struct job *job, __u64 sp)
{
    __u64 to_descriptor = job->record->thread_pointer - sp,
          to_arguments = job->task->mm->start_stack - sp;
    return to_descriptor < MOST_STACK  ? to_descriptor + DESCRIPTOR
           : to_arguments < MOST_STACK ? to_arguments + RED_ZONE
                                       : BLIND_STACK;
}

INLINE void copy_thread(struct job *job, void *context, struct task_struct *task,
                        const struct mark *mark, bool is_other)
{
    struct record *record = job->record;
    const struct wishes *own = bpf_map_lookup_elem(&thread_wishes, &mark->tid);
    if ((own && own->is_unwanted) || (task->flags & PF_IO_WORKER)) {
        record->is_incomplete = true;
        return;
    }
    job->task = task;
    bpf_probe_read_kernel(record->registers, sizeof(record->registers),
                          (void *)bpf_task_pt_regs(task));
    record->thread_pointer =
        bpf_core_field_exists(task->thread.fsbase) ? task->thread.fsbase : task->thread.uw.tp_value;
    record->title = task->mm->arg_start;
    __u64 sp = record->registers[SAVED_SP];
    record->stack_start = (sp - RED_ZONE) & -(__u64)COPIED_PAGE;
    record->stack_end = (sp + guess_stack_size(job, sp) + COPIED_PAGE - 1) & -(__u64)COPIED_PAGE;
    copy_range(job, record->stack_start, record->stack_end - record->stack_start, is_other);
    if (own)
        copy_list(job, own, is_other);
    const struct process_wishes *wishes = bpf_map_lookup_elem(&process_wishes, &mark->pid);
    if (wishes) {
        copy_list(job, &wishes->pages, is_other);
        copy_session(job, wishes, is_other);
    }
    __u32 place = 0;
    void *page = job->ledger->control.wants_kernel ? take_page(job, &place) : NULL;
    if (page) {
        long size = is_other ? bpf_get_task_stack(task, page, MOST_KERNEL_FRAMES * sizeof(__u64), 0)
                             : bpf_get_stack(context, page, MOST_KERNEL_FRAMES * sizeof(__u64), 0);
        record->kernel_page = place + 1;
        record->kernel_frames = size > 0 ? size / sizeof(__u64) : 0;
    }
}

/* The id that a task has in the namespace of the one that runs the iterator. */
INLINE __u32 id_of(const struct task_struct *task)
{
    const struct task_struct *self = bpf_get_current_task_btf();
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 id = 0;
    bpf_probe_read_kernel(&id, sizeof(id),
                          (const char *)pid + bpf_core_field_offset(pid->numbers) +
                              (__u64)self->thread_pid->level * bpf_core_type_size(struct upid));
    return id;
}

/* A thread that is pushed off a CPU is queued at the very time at which the next one arrives. */
INLINE __u32 compare_with_pmp(const struct task_struct *task)
{
    const struct task_struct *self = bpf_get_current_task_btf();
    if (!bpf_core_field_exists(task->sched_info) ||
        task->thread_info.cpu != bpf_get_smp_processor_id())
        return 0;
    __u64 queued = task->sched_info.last_queued, arrived = self->sched_info.last_arrival;
    return queued == arrived ? SIGHTED_DISPLACED : queued > arrived ? SIGHTED_WOKEN_LATE : 0;
}

INLINE void sight_in_order(struct sighting *sighting, const struct task_struct *task, __u32 tid,
                           __u32 pid)
{
    sight(sighting, task, tid, pid);
    if (!sighting->state)
        sighting->flags |= compare_with_pmp(task);
}

SEC("iter.s/task")
int list_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct ledger *ledger = find_ledger();
    if (!task || !ledger)
        return 0;
    struct sighting sighting;
    struct regular *regular =
        ledger->control.only_tid ? NULL
                                 : bpf_map_lookup_elem(&regulars, &(__u32){context->meta->seq_num});
    if (regular && !is_on_cpu(task) && regular->kernel_id == (__u32)task->pid) {
        sight_in_order(&sighting, task, regular->tid, regular->pid);
        if (sighting.departures == regular->departures) {
            bpf_seq_write(context->meta->seq, &sighting, sizeof(sighting));
            return 0;
        }
    }
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!mark)
        return 0;
    /* An exec gives a thread the id of its process. */
    if (!mark->tid || (task->group_leader == task && mark->tid != mark->pid)) {
        mark->pid = id_of(task->group_leader);
        mark->tid = id_of(task);
        mark->left_at = bpf_ktime_get_ns();
        mark->wait_time = bpf_core_field_exists(task->sched_info) ? task->sched_info.run_delay : 0;
    }
    bool was_on_cpu = is_on_cpu(task);
    sight_in_order(&sighting, task, mark->tid, mark->pid);
    __u64 count = sighting.departures + 1;

    /* A quarter of the bank is kept for those that run, which cannot be copied later. */
    struct job job;
    if (!was_on_cpu && (mark->copied != count || ledger->control.only_tid) &&
        (sighting.record = begin_job(&job, ledger, ledger->control.bank, 3))) {
        copy_thread(&job, context, task, mark, true);
        finish_job(&job, RECORD_LISTED);
        mark->copied = count;
    }
    if (was_on_cpu || is_on_cpu(task) || departures_of(task) != sighting.departures) {
        sighting.flags |= SIGHTED_ON_CPU;
        sighting.record = 0;
    } else if (sighting.state) {
        mark->sampled = count;
    }

    bool has_delays = mark->has_new_delays && !ledger->control.only_tid;
    sighting.flags |= has_delays ? SIGHTED_DELAYS : 0;
    /* If this does not fit, the kernel calls the program again for the same thread. */
    if (bpf_seq_write(context->meta->seq, &sighting, sizeof(sighting)) ||
        (has_delays && bpf_seq_write(context->meta->seq, &mark->delays, sizeof(mark->delays)))) {
        mark->copied = sighting.record ? 0 : mark->copied;
        return 0;
    }
    mark->has_new_delays &= !has_delays;
    if (regular && !(sighting.flags & SIGHTED_ON_CPU))
        *regular = (struct regular){sighting.departures, task->pid, mark->tid, mark->pid, 0};
    return 0;
}

INLINE void copy_current(void *context, struct ledger *ledger, struct task_struct *task,
                         struct mark *mark, __u32 state, __u32 flags)
{
    struct job job;
    if (!is_wanted(ledger, mark) || !begin_job(&job, ledger, ledger->control.bank, 4))
        return;
    sight(&job.record->thread, task, mark->tid, mark->pid);
    job.record->thread.state = state;
    job.record->thread.flags |= flags;
    copy_thread(&job, context, task, mark, false);
    if (!flags)
        mark->copied = departures_of(task) + 1;
    if (state)
        mark->sampled = departures_of(task) + 1;
    finish_job(&job, RECORD_COPY);
}

/* pmp has this run on a CPU, in an interrupt. It ends the cut there. */
SEC("raw_tp")
int copy_running(void *context)
{
    struct ledger *ledger = find_ledger();
    struct task_struct *task = bpf_get_current_task_btf();
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (ledger)
        ledger->control.armed[bpf_get_smp_processor_id() % MOST_CPUS] = false;
    if (ledger && mark)
        copy_current(context, ledger, task, mark, 0, SIGHTED_ON_CPU);
    return 0;
}

/* The kernel adds a wait for a CPU to its sum as the thread arrives, so each turn shows one. */
INLINE void count_delay(const struct task_struct *task, struct mark *mark)
{
    if (!bpf_core_field_exists(task->sched_info))
        return;
    __u64 delay = (task->sched_info.run_delay - mark->wait_time) / 1000, bucket = 0;
    mark->wait_time = task->sched_info.run_delay;
    if (!mark->has_left && !delay) /* it was on its CPU from the start */
        return;
    for (; delay && bucket < MEASURED_DELAYS - 1; delay /= 2)
        bucket++;
    mark->delays.counts[bucket]++;
    mark->has_new_delays = true;
}

SEC("tp_btf/sched_switch")
int BPF_PROG(note_departure, bool is_preempted, struct task_struct *task)
{
    struct ledger *ledger = find_ledger();
    if (!ledger ||
        !(ledger->control.is_armed | ledger->control.wants_wakers | ledger->control.wants_delays))
        return 0;
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (!mark)
        return 0;
    if (ledger->control.wants_delays)
        count_delay(task, mark);
    if (ledger->control.wants_wakers)
        mark->left_at = bpf_ktime_get_ns();
    mark->has_left = true;
    if (is_armed_on(ledger, bpf_get_smp_processor_id()))
        copy_current(ctx, ledger, task, mark, is_preempted ? 0 : task->__state, 0);
    return 0;
}

/* A timer of either kind that is somebody's timeout has that thread after it. */
INLINE int note_timer(const char *timer, __u32 size)
{
    __u64 *task = bpf_map_lookup_elem(&timed_out, &(__u32){0});
    if (task)
        bpf_probe_read_kernel(task, sizeof(*task), timer + size);
    return 0;
}

SEC("raw_tp/hrtimer_expire_entry")
int BPF_PROG(note_fine_timer, const char *timer)
{
    return note_timer(timer, bpf_core_type_size(struct hrtimer));
}

SEC("raw_tp/timer_expire_entry")
int BPF_PROG(note_coarse_timer, const char *timer)
{
    return note_timer(timer, bpf_core_type_size(struct timer_list));
}

INLINE __u64 as_number(const void *pointer)
{
    __u64 number;
    bpf_probe_read_kernel(&number, sizeof(number), &pointer);
    return number;
}

/*
 * An interrupt that comes in kernel mode runs on a stack of its own, and one that comes in user
 * mode finds the thread in no system call. Either way, that thread is a bystander.
 */
INLINE enum waker_kind tell_waker(const void *context, const struct task_struct *sleeper,
                                  struct task_struct *self, bool is_target)
{
    __s32 call = 0;
    __u64 bottom = as_number(self->stack), top = as_number((void *)bpf_task_pt_regs(self));
    bpf_probe_read_kernel(&call, sizeof(call), (const __u64 *)top + SAVED_CALL);
    bool is_interrupt = as_number(context) - bottom >= top - bottom ||
                        !self->thread_pid->numbers[0].nr || (self->mm && call < 0);
    /* Timers run in interrupts and in the kernel's own threads. */
    __u64 *timer = bpf_map_lookup_elem(&timed_out, &(__u32){0});
    if (timer && *timer == as_number(sleeper) && (is_interrupt || !self->mm)) {
        *timer = 0;
        return WAKER_TIMEOUT;
    }
    return is_interrupt ? WAKER_INTERRUPT : is_target ? WAKER_THREAD : WAKER_OUTSIDER;
}

INLINE void copy_waker(void *context, struct ledger *ledger, const struct task_struct *sleeper,
                       const struct mark *mark)
{
    struct job job;
    if (!begin_job(&job, ledger, ledger->control.waker_bank, 4))
        return;
    struct record *record = job.record;
    struct task_struct *self = bpf_get_current_task_btf();
    const struct mark *own = bpf_task_storage_get(&marks, self, NULL, 0);
    record->sleeper_tid = mark->tid;
    record->sleeper_pid = mark->pid;
    record->slept = record->time - mark->left_at;
    record->began_earlier = !mark->has_left;
    record->waker_kind = tell_waker(context, sleeper, self, own != NULL);
    if (own && record->waker_kind == WAKER_THREAD) {
        sight(&record->thread, self, own->tid, own->pid);
        copy_thread(&job, context, self, own, false);
    }
    finish_job(&job, RECORD_WAKING);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(note_waking, struct task_struct *task)
{
    struct ledger *ledger = find_ledger();
    if (!ledger || !(ledger->control.is_armed | ledger->control.wants_wakers))
        return 0;
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (!mark)
        return 0;
    struct job job;
    if (is_armed_on(ledger, task->thread_info.cpu) && is_wanted(ledger, mark) &&
        begin_job(&job, ledger, ledger->control.bank, 4)) {
        sight(&job.record->thread, task, mark->tid, mark->pid);
        finish_job(&job, RECORD_WOKEN);
    }
    if (ledger->control.wants_wakers && mark->sampled == departures_of(task) + 1) {
        mark->sampled = 0;
        copy_waker(ctx, ledger, task, mark);
    }
    return 0;
}

SEC("raw_tp")
int name_address(void *context)
{
    (void)context;
    static const char format[] = "%pB";
    struct ledger *ledger = find_ledger();
    if (ledger)
        bpf_snprintf(ledger->control.kernel_name, sizeof(ledger->control.kernel_name), format,
                     &ledger->control.kernel_address, sizeof(__u64));
    return 0;
}
