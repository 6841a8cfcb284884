/*
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The kernel's side of a cut; cut.h says how one is taken. A thread is a target once the iterator
 * has given it a struct mark.
 */
#include "capture/bpf/copy.bpf.h"
#include "profile/waker.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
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

MAP(marks, BPF_MAP_TYPE_TASK_STORAGE, 0, BPF_F_NO_PREALLOC, int, struct mark);
MAP(regulars, BPF_MAP_TYPE_ARRAY, 16384, 0, __u32, struct regular);
MAP(timed_out, BPF_MAP_TYPE_PERCPU_ARRAY, 1, 0, __u32, __u64);

INLINE bool is_armed_on(const struct ledger *ledger, __u32 cpu)
{
    return ledger->control.is_armed && ledger->control.armed[cpu % MOST_CPUS];
}

INLINE bool is_wanted(const struct ledger *ledger, const struct mark *mark)
{
    return !ledger->control.only_tid || ledger->control.only_tid == mark->tid;
}

/* It is an int in some kernels, and a byte in others. */
INLINE bool is_on_cpu(const struct task_struct *task)
{
    if (bpf_core_field_size(task->on_cpu) == 1)
        return ((const volatile struct task_struct___small *)task)->on_cpu;
    return ((const volatile struct task_struct *)task)->on_cpu;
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
        mark->pid = id_of(task->group_leader, own_level());
        mark->tid = id_of(task, own_level());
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
        copy_thread(&job, context, task, mark->tid, mark->pid, true);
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
    copy_thread(&job, context, task, mark->tid, mark->pid, false);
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
        copy_thread(&job, context, self, own->tid, own->pid, false);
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
