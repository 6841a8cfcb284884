/*
 * SPDX-License-Identifier: GPL-2.0-or-later
 *
 * How a BPF program copies a thread into a record. It copies whole pages, and knows nothing of what
 * is in them.
 */
#pragma once

#include "capture/bpf/shared.h"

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
#pragma clang attribute pop

enum { PF_EXITING = 4, PF_IO_WORKER = 0x10, RED_ZONE = 128 };
/* How much of a stack is copied where its end is known, and where it is not. */
enum { MOST_STACK = 256 << 10, BLIND_STACK = 64 << 10, DESCRIPTOR = 0x900, LONGEST_TEXT = 2048 };

#define MAP(name, kind, size, flags, key_type, value_type)                                         \
    struct {                                                                                       \
        __uint(type, kind);                                                                        \
        __uint(max_entries, size);                                                                 \
        __uint(map_flags, flags);                                                                  \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

typedef char page_bytes[COPIED_PAGE];
MAP(shared_areas, BPF_MAP_TYPE_ARRAY, 1, BPF_F_MMAPABLE, __u32, struct shared_area);
MAP(pages, BPF_MAP_TYPE_ARRAY, ALL_PAGES, BPF_F_MMAPABLE, __u32, page_bytes);
MAP(thread_requests, BPF_MAP_TYPE_HASH, 4096, BPF_F_NO_PREALLOC, __u32, struct page_request);
MAP(process_requests, BPF_MAP_TYPE_HASH, 16384, BPF_F_NO_PREALLOC, __u32, struct process_request);

#define INLINE static __always_inline

INLINE struct shared_area *find_shared(void)
{
    return bpf_map_lookup_elem(&shared_areas, &(__u32){0});
}

INLINE __u64 departures_of(const struct task_struct *task)
{
    return *(volatile const unsigned long *)&task->nvcsw +
           *(volatile const unsigned long *)&task->nivcsw;
}

INLINE void read_status(struct thread_status *status, const struct task_struct *task, __u32 tid,
                        __u32 pid)
{
    *status = (struct thread_status){.tid = tid,
                                     .pid = pid,
                                     .departures = departures_of(task),
                                     .run_time = task->se.sum_exec_runtime,
                                     .state = task->__state,
                                     .cpu = task->thread_info.cpu,
                                     .flags = (task->flags & PF_EXITING ? STATUS_EXITING : 0) |
                                              (task->flags & PF_IO_WORKER ? STATUS_IO_WORKER : 0)};
    status->slices = status->departures;
    if (bpf_core_field_exists(task->sched_info)) {
        status->wait_time = task->sched_info.run_delay;
        status->slices = task->sched_info.pcount;
    }
    const volatile __u64 *name = (const void *)task->comm;
    __u64 words[] = {name[0], name[1]};
    __builtin_memcpy(status->name, words, sizeof(words));
}

/* One record that is being written. */
struct job {
    struct shared_area *shared;
    struct record *record;
    struct task_struct *task;
    const struct page_request *list; /* of the pages to copy, or NULL for those from `start` on */
    __u64 start;
    __u32 buffer, most_pages;
};

/* Returns the record's place plus one, or 0. It may use `share` quarters of the buffer. */
INLINE __u32 begin_job(struct job *job, struct shared_area *shared, __u32 buffer, __u32 share)
{
    if (buffer >= BUFFERS || shared->control.used[buffer].records >= BUFFER_RECORDS / 4 * share)
        return 0;
    __u32 number = __sync_fetch_and_add(&shared->control.used[buffer].records, 1);
    __u64 place = (__u64)buffer * BUFFER_RECORDS + number;
    asm volatile("" : "+r"(place)); /* so that the verifier sees the bound of this very number */
    if (number >= BUFFER_RECORDS || place >= (__u64)BUFFERS * BUFFER_RECORDS)
        return 0;
    struct record *record = &shared->records[place];
    *job = (struct job){.shared = shared,
                        .record = record,
                        .buffer = buffer,
                        .most_pages =
                            (buffer == RETRY_BUFFER ? RETRY_PAGES : BUFFER_PAGES) / 4 * share};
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
    __u64 buffer = job->buffer;
    asm volatile("" : "+r"(buffer));
    if (buffer >= BUFFERS)
        return NULL;
    __u32 *used = &job->shared->control.used[buffer].pages;
    __u32 number = *used < job->most_pages ? __sync_fetch_and_add(used, 1) : BUFFER_PAGES;
    *place = buffer * BUFFER_PAGES + number;
    void *page = number < job->most_pages ? bpf_map_lookup_elem(&pages, place) : NULL;
    job->record->is_incomplete |= !page;
    return page;
}

INLINE long read_user(const struct job *job, void *bytes, __u32 size, __u64 address, bool is_other)
{
    return is_other ? bpf_copy_from_user_task(bytes, size, (void *)address, job->task, 0)
                    : bpf_probe_read_user(bytes, size, (void *)address);
}

INLINE long copy_page(__u32 index, struct job *job, bool is_other)
{
    __u64 address = job->list ? job->list->pages[index % MOST_REQUESTED_PAGES]
                              : job->start + (__u64)index * COPIED_PAGE;
    __u32 place = 0;
    void *page = take_page(job, &place);
    __u64 label = place;
    asm volatile("" : "+r"(label));
    if (!page || label >= ALL_PAGES)
        return 1;
    if (read_user(job, page, COPIED_PAGE, address, is_other))
        return 0;
    job->shared->labels[label] =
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

INLINE void copy_list(struct job *job, const struct page_request *list, bool is_other)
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

INLINE void copy_session(struct job *job, const struct process_request *request, bool is_other)
{
    __u64 session = 0, text = 0,
          slot = request->slot ? job->record->thread_pointer + request->slot : 0;
    if (slot) {
        copy_range(job, slot, sizeof(session), is_other);
        read_user(job, &session, sizeof(session), slot, is_other);
        copy_range(job, session, request->size, is_other);
    }
    if (request->text && (session || !slot))
        read_user(job, &text, sizeof(text), session + request->text, is_other);
    copy_range(job, text, LONGEST_TEXT, is_other);
    copy_range(job, job->record->title, request->has_title ? 256 : 0, is_other);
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

INLINE __u64 thread_pointer_of(const struct task_struct *task)
{
    return bpf_core_field_exists(task->thread.fsbase) ? task->thread.fsbase
                                                      : task->thread.uw.tp_value;
}

INLINE void copy_thread(struct job *job, void *context, struct task_struct *task, __u32 tid,
                        __u32 pid, bool is_other)
{
    struct record *record = job->record;
    const struct page_request *own = bpf_map_lookup_elem(&thread_requests, &tid);
    if ((own && own->is_unwanted) || (task->flags & PF_IO_WORKER)) {
        record->is_incomplete = true;
        return;
    }
    job->task = task;
    bpf_probe_read_kernel(record->registers, sizeof(record->registers),
                          (void *)bpf_task_pt_regs(task));
    record->thread_pointer = thread_pointer_of(task);
    record->title = task->mm->arg_start;
    __u64 sp = record->registers[SAVED_SP];
    record->stack_start = (sp - RED_ZONE) & -(__u64)COPIED_PAGE;
    record->stack_end = (sp + guess_stack_size(job, sp) + COPIED_PAGE - 1) & -(__u64)COPIED_PAGE;
    copy_range(job, record->stack_start, record->stack_end - record->stack_start, is_other);
    if (own)
        copy_list(job, own, is_other);
    const struct process_request *request = bpf_map_lookup_elem(&process_requests, &pid);
    if (request) {
        copy_list(job, &request->pages, is_other);
        copy_session(job, request, is_other);
    }
    __u32 place = 0;
    void *page = job->shared->control.wants_kernel ? take_page(job, &place) : NULL;
    if (page) {
        long size = is_other ? bpf_get_task_stack(task, page, MOST_KERNEL_FRAMES * sizeof(__u64), 0)
                             : bpf_get_stack(context, page, MOST_KERNEL_FRAMES * sizeof(__u64), 0);
        record->kernel_page = place + 1;
        record->kernel_frames = size > 0 ? size / sizeof(__u64) : 0;
    }
}

/* How deep the pid namespace of the calling thread is nested. */
INLINE __u32 own_level(void)
{
    const struct task_struct *self = bpf_get_current_task_btf();
    return self->thread_pid->level;
}

/* The id that a task has in its namespace of that level. */
INLINE __u32 id_of(const struct task_struct *task, __u32 level)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    __u32 id = 0;
    bpf_probe_read_kernel(&id, sizeof(id),
                          (const char *)pid + bpf_core_field_offset(pid->numbers) +
                              (__u64)level * bpf_core_type_size(struct upid));
    return id;
}
