/*
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The kernel's side of a snapshot; snapshot.h says how one is taken. A thread is a target once the
 * iterator has given it a struct mark.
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
    bool has_moved; /* since it was last listed */
    __u64 wait_time;
    struct delays delays;
};

/* What was in a place of the iterator's order last time. It is far cheaper to reach than a mark. */
struct listed_thread {
    __u64 departures;
    __u32 kernel_id, tid, pid, unused;
};

MAP(marks, BPF_MAP_TYPE_TASK_STORAGE, 0, BPF_F_NO_PREALLOC, int, struct mark);
MAP(last_listing, BPF_MAP_TYPE_ARRAY, 16384, 0, __u32, struct listed_thread);
MAP(timed_out, BPF_MAP_TYPE_PERCPU_ARRAY, 1, 0, __u32, __u64);

INLINE bool is_armed_on(const struct shared_area *shared, __u32 cpu)
{
    return shared->control.is_armed && shared->control.armed[cpu % MOST_CPUS];
}

INLINE bool is_wanted(const struct shared_area *shared, const struct mark *mark)
{
    return !shared->control.only_tid || shared->control.only_tid == mark->tid;
}

INLINE void add_move(struct shared_area *shared, __u32 tid)
{
    __u64 number = __sync_fetch_and_add(&shared->control.move_count, 1);
    shared->control.moves[number % MOST_MOVES] = number << 32 | tid;
}

INLINE void note_move(struct shared_area *shared, struct mark *mark)
{
    if (mark->has_moved)
        return;
    mark->has_moved = true;
    add_move(shared, mark->tid);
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
    return queued == arrived ? STATUS_DISPLACED : queued > arrived ? STATUS_WOKEN_LATE : 0;
}

INLINE void read_status_beside_pmp(struct thread_status *status, const struct task_struct *task,
                                   __u32 tid, __u32 pid)
{
    read_status(status, task, tid, pid);
    if (!status->state)
        status->flags |= compare_with_pmp(task);
}

SEC("iter.s/task")
int list_thread(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    struct shared_area *shared = find_shared();
    if (!task || !shared)
        return 0;
    struct thread_status status;
    struct listed_thread *listed =
        shared->control.only_tid
            ? NULL
            : bpf_map_lookup_elem(&last_listing, &(__u32){context->meta->seq_num});
    if (listed && !is_on_cpu(task) && listed->kernel_id == (__u32)task->pid) {
        read_status_beside_pmp(&status, task, listed->tid, listed->pid);
        if (status.departures == listed->departures) {
            bpf_seq_write(context->meta->seq, &status, sizeof(status));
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
    if (!is_wanted(shared, mark))
        return 0;
    mark->has_moved = false;
    bool was_on_cpu = is_on_cpu(task);
    read_status_beside_pmp(&status, task, mark->tid, mark->pid);
    __u64 count = status.departures + 1;

    /* A quarter of the buffer is kept for those that run, which cannot be copied later. */
    struct job job;
    if (!was_on_cpu && (mark->copied != count || shared->control.only_tid) &&
        (status.record = begin_job(&job, shared, shared->control.buffer, 3))) {
        copy_thread(&job, context, task, mark->tid, mark->pid, true);
        finish_job(&job, RECORD_LISTED);
        mark->copied = count;
    }
    if (was_on_cpu || is_on_cpu(task) || departures_of(task) != status.departures) {
        status.flags |= STATUS_ON_CPU;
        status.record = 0;
    } else if (status.state) {
        mark->sampled = count;
    }

    bool has_delays = mark->has_new_delays && !shared->control.only_tid;
    status.flags |= has_delays ? STATUS_DELAYS : 0;
    /* If this does not fit, the kernel calls the program again for the same thread. */
    if (bpf_seq_write(context->meta->seq, &status, sizeof(status)) ||
        (has_delays && bpf_seq_write(context->meta->seq, &mark->delays, sizeof(mark->delays)))) {
        mark->copied = status.record ? 0 : mark->copied;
        return 0;
    }
    mark->has_new_delays &= !has_delays;
    if (listed && !(status.flags & STATUS_ON_CPU))
        *listed = (struct listed_thread){status.departures, task->pid, mark->tid, mark->pid, 0};
    return 0;
}

INLINE void copy_current(void *context, struct shared_area *shared, struct task_struct *task,
                         struct mark *mark, __u32 state, __u32 flags)
{
    struct job job;
    if (!is_wanted(shared, mark) || !begin_job(&job, shared, shared->control.buffer, 4))
        return;
    read_status(&job.record->thread, task, mark->tid, mark->pid);
    job.record->thread.state = state;
    job.record->thread.flags |= flags;
    copy_thread(&job, context, task, mark->tid, mark->pid, false);
    if (!flags)
        mark->copied = departures_of(task) + 1;
    if (state)
        mark->sampled = departures_of(task) + 1;
    finish_job(&job, RECORD_COPY);
}

/* pmp has this run on a CPU, in an interrupt. It ends the snapshot there. */
SEC("raw_tp")
int copy_running(void *context)
{
    struct shared_area *shared = find_shared();
    struct task_struct *task = bpf_get_current_task_btf();
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (shared)
        shared->control.armed[bpf_get_smp_processor_id() % MOST_CPUS] = false;
    if (shared && mark)
        copy_current(context, shared, task, mark, 0, STATUS_ON_CPU);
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
    struct shared_area *shared = find_shared();
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (!shared || !mark)
        return 0;
    note_move(shared, mark); /* the kernel skips the other hook if that is under way on this CPU */
    if (shared->control.wants_delays)
        count_delay(task, mark);
    if (shared->control.wants_wakers)
        mark->left_at = bpf_ktime_get_ns();
    mark->has_left = true;
    if (is_armed_on(shared, bpf_get_smp_processor_id()))
        copy_current(ctx, shared, task, mark, is_preempted ? 0 : task->__state, 0);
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

INLINE void copy_waker(void *context, struct shared_area *shared, const struct task_struct *sleeper,
                       const struct mark *mark)
{
    struct job job;
    if (!begin_job(&job, shared, shared->control.waker_buffer, 4))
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
        read_status(&record->thread, self, own->tid, own->pid);
        copy_thread(&job, context, self, own->tid, own->pid, false);
    }
    finish_job(&job, RECORD_WAKING);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(note_waking, struct task_struct *task)
{
    struct shared_area *shared = find_shared();
    struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (!shared || !mark)
        return 0;
    note_move(shared, mark);
    struct job job;
    if (is_armed_on(shared, task->thread_info.cpu) && is_wanted(shared, mark) &&
        begin_job(&job, shared, shared->control.buffer, 4)) {
        read_status(&job.record->thread, task, mark->tid, mark->pid);
        finish_job(&job, RECORD_WOKEN);
    }
    if (shared->control.wants_wakers && mark->sampled == departures_of(task) + 1) {
        mark->sampled = 0;
        copy_waker(ctx, shared, task, mark);
    }
    return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(note_birth, struct task_struct *parent)
{
    struct shared_area *shared = find_shared();
    if (shared && bpf_task_storage_get(&marks, parent, NULL, 0))
        add_move(shared, 0);
    return 0;
}

SEC("tp_btf/task_rename")
int BPF_PROG(note_new_name, struct task_struct *task)
{
    struct shared_area *shared = find_shared();
    const struct mark *mark = bpf_task_storage_get(&marks, task, NULL, 0);
    if (shared && mark)
        add_move(shared, mark->tid);
    return 0;
}

SEC("raw_tp")
int name_address(void *context)
{
    (void)context;
    static const char format[] = "%pB";
    struct shared_area *shared = find_shared();
    if (shared)
        bpf_snprintf(shared->control.kernel_name, sizeof(shared->control.kernel_name), format,
                     &shared->control.kernel_address, sizeof(__u64));
    return 0;
}
