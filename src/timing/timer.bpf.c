/*
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Runs at each probed instruction, in the thread that came there. It changes nothing in that
 * thread.
 *
 * An exit finds its entry by the stack pointer, which is the same at both. So a call that an
 * exception or longjmp has left disturbs no other: its frame is simply never asked for again.
 */
#include "capture/bpf/copy.bpf.h"
#include "timing/shared.h"

enum { CLONE_THREAD = 0x10000, LARGEST_TASK_STACK = 1 << 30, LOST_RACES = 4 };

MAP(controls, BPF_MAP_TYPE_ARRAY, 1, BPF_F_MMAPABLE, __u32, struct timer_control);
MAP(sums, BPF_MAP_TYPE_PERCPU_ARRAY, TIMED_NUMBERS, 0, __u32, struct call_sums);
MAP(spendings, BPF_MAP_TYPE_PERCPU_ARRAY, 1, 0, __u32, struct spending);
MAP(strands, BPF_MAP_TYPE_LRU_HASH, 32768, 0, struct strand_key, struct strand);
MAP(frames, BPF_MAP_TYPE_HASH, 131072, BPF_F_NO_PREALLOC, struct frame_key, struct open_frame);
/* For each target, by its pid: whether it has made an exec that `thread_execs` counts. */
MAP(targets, BPF_MAP_TYPE_HASH, 16384, BPF_F_NO_PREALLOC, __u32, __u32);

static const struct strand new_strand;
static const struct open_frame new_frame;

/* The program can be preempted, so even a CPU's own sums need this. */
#define ADD(sum, amount) __sync_fetch_and_add(&(sum), amount)

struct hit {
    __u64 *registers;
    union site site;
    struct timer_control *control;
    struct spending *spending;
    struct strand *strand;
    struct frame_key key;
    __u32 return_address;
    __u64 time;
};

INLINE __u64 bucket_of(__u64 time)
{
    __u64 steps = time * OCTAVE / 1000, octave = 0;
    /* Without branches, so that the verifier has one path to follow. */
    for (__u64 shift = 32, rest = steps >> (BUCKET_BITS + 1); shift; shift /= 2) {
        __u64 high = rest >> (shift - 1), negated = -high;
        asm volatile("" : "+r"(negated));
        __u64 step = ((high | negated) >> 63) * shift;
        octave += step;
        rest >>= step;
    }
    __u64 bucket = octave * OCTAVE + (steps >> octave);
    asm volatile("" : "+r"(bucket));
    return bucket < TIME_BUCKETS ? bucket : TIME_BUCKETS - 1;
}

/* Returns the part of a call's time that was not covered yet. */
INLINE __u64 cover(__u64 *covered, __u64 before, __u64 time)
{
    __u64 inside = *covered > before ? *covered - before : 0;
    if (inside >= time)
        return 0;
    *covered = before + time;
    return time - inside;
}

/* At an exit, all that a walk needs is as it was at the entry. So the copy is given that PC. */
static __noinline void copy_slow_call(const struct hit *hit, const struct open_call *call)
{
    struct timer_control *control = hit->control;
    struct shared_area *shared = find_shared();
    __u64 began = bpf_ktime_get_ns(), buffer = *(volatile __u32 *)&control->buffer & 1;
    struct job job;
    ADD(control->copiers[buffer], 1);
    if (shared && *(volatile __u32 *)&control->buffer == buffer &&
        begin_job(&job, shared, buffer, 4)) {
        struct task_struct *task = bpf_get_current_task_btf();
        __u32 tid = id_of(task, control->level);
        read_status(&job.record->thread, task, tid, hit->strand->pid);
        copy_thread(&job, hit->registers, task, tid, hit->strand->pid, false);
        job.record->registers[SAVED_PC] = call->entry;
        job.record->time = call->began;
        finish_job(&job, RECORD_COPY);
    }
    ADD(control->copiers[buffer], -1);
    ADD(hit->spending->all, bpf_ktime_get_ns() - began);
}

/* A call that was cut short at a jump can be counted again, with its whole time. */
static __noinline void count_call(const struct hit *hit, struct open_call *call, bool is_cut_short,
                                  bool has_moved)
{
    __u32 function = call->function % TIMED_NUMBERS;
    struct call_sums *sum = bpf_map_lookup_elem(&sums, &function);
    if (!sum || call->is_delegated)
        return;
    __u64 time = hit->time > call->began ? hit->time - call->began : 1, more = time - call->counted;
    if (call->counted)
        ADD(sum->buckets[bucket_of(call->counted)], -1);
    ADD(sum->buckets[bucket_of(time)], 1);
    ADD(sum->cut_short, (__u64)is_cut_short - (call->counted != 0));
    ADD(sum->sum, more);
    call->counted = time;
    __u64 *covered = hit->strand->covered;
    ADD(sum->exclusive, has_moved ? more : cover(covered, call->covered_by_any, time));
    ADD(sum->total,
        has_moved ? more
                  : cover(covered + call->function % TIMED_NUMBERS, call->covered_by_same, time));
    __u64 longest = sum->longest;
    for (int i = 0; i < LOST_RACES && time > longest; i++)
        longest = __sync_val_compare_and_swap(&sum->longest, longest, time);
    if (hit->control->slower && time >= hit->control->slower && !call->is_copied) {
        call->is_copied = true;
        ADD(sum->slow, 1);
        copy_slow_call(hit, call);
    }
}

struct ending {
    const struct hit *hit;
    struct open_frame *frame;
    bool is_cut_short;
};

static long count_next_call(__u32 index, const struct ending *ending)
{
    struct open_frame *frame = ending->frame;
    /* A coroutine can have moved to another thread, whose sums say nothing of it. */
    count_call(ending->hit, &frame->calls[(frame->depth - 1 - index) % MOST_CHAINED],
               ending->is_cut_short, frame->tid != ending->hit->strand->tid);
    return 0;
}

INLINE void count_frame(const struct hit *hit, struct open_frame *frame, bool is_cut_short)
{
    bpf_loop(frame->depth, count_next_call, &(struct ending){hit, frame, is_cut_short}, 0);
}

INLINE void enter(const struct hit *hit)
{
    __u32 function = hit->site.enters % TIMED_NUMBERS;
    struct call_sums *sum = bpf_map_lookup_elem(&sums, &(__u32){function});
    struct open_frame *frame = bpf_map_lookup_elem(&frames, &hit->key);
    bool goes_on =
        frame && frame->expected == function && frame->return_address == hit->return_address;
    if (goes_on)
        frame->expected = frame->has_jumped = 0;
    if (!sum || (goes_on && frame->goes_again))
        return;
    bool is_delegated = hit->strand->delegate == function;
    hit->strand->delegate = 0;
    ADD(sum->begun, !is_delegated);
    if (!goes_on) {
        if (bpf_map_update_elem(&frames, &hit->key, &new_frame, BPF_ANY) < 0 ||
            !(frame = bpf_map_lookup_elem(&frames, &hit->key))) {
            ADD(sum->overflowed, 1);
            return;
        }
        frame->tid = hit->strand->tid;
        frame->pid = hit->strand->pid;
        frame->return_address = hit->return_address;
        frame->thread_pointer = thread_pointer_of(bpf_get_current_task_btf());
    }
    frame->calls[frame->depth++ % MOST_CHAINED] =
        (struct open_call){.function = function,
                           .is_delegated = is_delegated,
                           .entry = hit->registers[SAVED_PC],
                           .covered_by_any = hit->strand->covered[0],
                           .covered_by_same = hit->strand->covered[function],
                           .began = bpf_ktime_get_ns()};
}

INLINE void leave_unmatched(const struct hit *hit)
{
    struct call_sums *sum = bpf_map_lookup_elem(&sums, &(__u32){hit->site.owner});
    if (!hit->site.owner)
        ADD(hit->spending->wasted, hit->site.cost);
    else if (sum && hit->site.is_sure && hit->site.exit != EXIT_AGAIN)
        ADD(sum->unmatched, 1);
}

INLINE void leave(const struct hit *hit)
{
    union site site = hit->site;
    struct open_frame *frame = bpf_map_lookup_elem(&frames, &hit->key);
    if (!frame || frame->return_address != hit->return_address ||
        !(frame->has_jumped ||
          frame->calls[(frame->depth - 1) % MOST_CHAINED].function == site.owner)) {
        leave_unmatched(hit);
        return;
    }
    bool is_followed = site.exit == EXIT_FOLLOWED &&
                       (site.leads_to ? frame->depth < MOST_CHAINED : hit->control->follows_jumps);
    frame->goes_again = site.exit == EXIT_AGAIN;
    /* In a tail callee, what may be a further jump may also be a switch. */
    frame->has_jumped = is_followed || (frame->has_jumped && !site.is_sure);
    frame->expected = is_followed || frame->goes_again ? site.leads_to : 0;
    if (is_followed || frame->goes_again)
        return;
    count_frame(hit, frame, site.exit != EXIT_RETURN);
    if (site.exit == EXIT_RETURN || site.is_sure)
        bpf_map_delete_elem(&frames, &hit->key);
}

/* Finds the hit's strand and frame. Code of a runtime can also run outside any task, so the task
 * counts only if SP is within the bounds that it begins with. */
INLINE bool locate(struct hit *hit)
{
    __u64 ids = bpf_get_current_pid_tgid(), sp = hit->registers[SAVED_SP], bounds[2] = {0};
    __u64 running = 0;
    struct strand_key key = {.tid = (__u32)ids, .pid = ids >> 32};
    if (hit->site.task_register) {
        bpf_probe_read_kernel(&running, sizeof(running), hit->registers + hit->site.task_register);
        bpf_probe_read_user(bounds, sizeof(bounds), (void *)running);
    }
    if (bounds[0] <= sp && sp < bounds[1] && bounds[1] - bounds[0] <= LARGEST_TASK_STACK) {
        key = (struct strand_key){.task = running, .pid = key.pid};
        sp = bounds[1] - sp;
    }
    hit->key = (struct frame_key){.task = key.task, .place = sp, .pid = key.pid};
#ifdef FOR_aarch64
    hit->return_address = hit->registers[SAVED_LINK];
#else
    bpf_probe_read_user(&hit->return_address, sizeof(__u32), (void *)hit->registers[SAVED_SP]);
#endif
    if ((hit->strand = bpf_map_lookup_elem(&strands, &key)))
        return true;
    bpf_map_update_elem(&strands, &key, &new_strand, BPF_ANY);
    if (!(hit->strand = bpf_map_lookup_elem(&strands, &key)))
        return false;
    const struct task_struct *task = bpf_get_current_task_btf();
    hit->strand->tid = id_of(task, hit->control->level);
    hit->strand->pid = id_of(task->group_leader, hit->control->level);
    return true;
}

INLINE int take_hit(__u64 *registers)
{
    struct hit hit = {.registers = registers,
                      .site.cookie = bpf_get_attach_cookie(registers),
                      .control = bpf_map_lookup_elem(&controls, &(__u32){0}),
                      .spending = bpf_map_lookup_elem(&spendings, &(__u32){0}),
                      .time = bpf_ktime_get_ns()};
    if (!hit.control || !hit.spending || !hit.site.cookie || !hit.control->is_on || !locate(&hit))
        return 0;
    ADD(hit.spending->all, hit.site.cost);
    hit.strand->seen |= 1ULL << hit.site.owner % TIMED_NUMBERS;
    if (hit.site.enters)
        enter(&hit);
    if (hit.site.enters && hit.site.exit)
        hit.time = bpf_ktime_get_ns();
    if (hit.site.exit == EXIT_DELEGATES)
        hit.strand->delegate = hit.site.owner;
    else if (hit.site.exit)
        leave(&hit);
    return 0;
}

/* The kernel has two ways to attach probes, and a program is loaded for one of them. */
SEC("uprobe")
int hit_single(void *registers)
{
    return take_hit(registers);
}

SEC("uprobe")
int hit_in_set(void *registers)
{
    return take_hit(registers);
}

/* The calling process's entry in `targets`, or NULL. */
INLINE __u32 *find_target(const struct timer_control *control)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    return bpf_map_lookup_elem(&targets, &(__u32){id_of(task->group_leader, control->level)});
}

SEC("raw_tp/task_newtask")
int BPF_PROG(note_fork, const void *child, __u64 flags)
{
    (void)child;
    struct timer_control *control = bpf_map_lookup_elem(&controls, &(__u32){0});
    if (control && !(flags & CLONE_THREAD) && find_target(control))
        ADD(control->forks, 1);
    return 0;
}

/* A thread that calls exec takes the id of the main thread, so its old id tells which it was. */
SEC("raw_tp/sched_process_exec")
int BPF_PROG(note_exec, const void *task, __u32 old_tid)
{
    (void)task;
    struct timer_control *control = bpf_map_lookup_elem(&controls, &(__u32){0});
    if (!control || old_tid == (__u32)bpf_get_current_pid_tgid())
        return 0;
    __u32 *has_thread_exec = find_target(control);
    if (has_thread_exec) {
        *has_thread_exec = true;
        ADD(control->thread_execs, 1);
    }
    return 0;
}

SEC("raw_tp")
int tell_level(void *context)
{
    (void)context;
    return (int)own_level();
}
