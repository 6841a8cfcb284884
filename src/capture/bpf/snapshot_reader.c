#include "capture/bpf/snapshot_reader.h"

#include "capture/bpf/record_reader.h"
#include "util/clock.h"

#include <stdlib.h>

/* The bits of the kernel's task states. */
enum {
    TASK_INTERRUPTIBLE = 1,
    TASK_UNINTERRUPTIBLE = 2,
    TASK_STOPPED = 4,
    TASK_TRACED = 8,
    TASK_WAKING = 0x200,
    TASK_NOLOAD = 0x400,
    TASK_FROZEN = 0x8000
};
/* How often a thread is copied anew in one turn. */
enum { MOST_RETAKES = 3 };

static enum thread_state state_of(const struct thread_status *seen)
{
    if (seen->state & (TASK_STOPPED | TASK_TRACED))
        return STATE_STOPPED;
    if ((seen->state & TASK_FROZEN) ||
        (seen->state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE)
        return STATE_DISK;
    return !seen->state || seen->state == TASK_WAKING ? STATE_RUNNING : STATE_SLEEPING;
}

static struct task_counters counters_of(const struct thread_status *seen)
{
    return (struct task_counters){seen->run_time, seen->wait_time, seen->slices, true};
}

static struct capture *make_capture(const struct thread *thread, const struct thread_status *seen,
                                    int64_t time, enum capture_method method)
{
    struct capture *capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){
        .pid = thread->list->process->process.pid,
        .tid = thread->task.tid,
        .time = time,
        .method = method,
        .state = seen->flags & STATUS_ON_CPU ? STATE_RUNNING : state_of(seen),
        .activity =
            seen->flags & (STATUS_ON_CPU | STATUS_DISPLACED) ? ACTIVITY_CPU : ACTIVITY_QUEUED,
        .counters = counters_of(seen)};
    memcpy(capture->name, seen->name, sizeof(seen->name));
    return capture;
}

/* Returns false if it is not wanted. */
static bool screen(struct snapshot *snapshot, struct snapshot_thread *snapshot_thread,
                   struct thread *thread)
{
    const struct thread_status *seen = &snapshot_thread->seen;
    struct process *process = &thread->list->process->process;
    if (thread->is_screened && strncmp(thread->name, seen->name, sizeof(seen->name)) == 0)
        return true;
    memcpy(thread->name, seen->name, sizeof(seen->name));
    if (thread->task.tid == process->pid)
        memcpy(process->name, thread->name, sizeof(process->name));
    thread->is_screened = thread_is_wanted(thread, snapshot->settings);
    thread->asleep.counters.valid &= thread->is_screened;
    if (!thread->is_screened || (snapshot_thread->request && snapshot_thread->request->is_unwanted))
        snapshot_request_pages(snapshot, snapshot_thread,
                               &(struct page_request){.is_unwanted = !thread->is_screened});
    return thread->is_screened;
}

/* A thread that only waits behind pmp for its CPU was still asleep when pmp took that. */
static bool was_woken_late(const struct thread_status *seen)
{
    return (seen->flags & (STATUS_WOKEN_LATE | STATUS_ON_CPU)) == STATUS_WOKEN_LATE;
}

static bool reuse(const struct snapshot_thread *snapshot_thread, struct turn *turn, int64_t time)
{
    const struct thread_status *seen = &snapshot_thread->seen;
    struct task_counters counters = counters_of(seen);
    struct thread *thread = turn->thread;
    if ((seen->flags & STATUS_ON_CPU) || !task_counters_equal(&thread->asleep.counters, &counters))
        return false;
    turn->capture = make_capture(thread, seen, time, CAPTURE_UNCHANGED);
    if (was_woken_late(seen))
        turn->capture->state = thread->asleep.state;
    return true;
}

static struct capture *read_record(struct record_reading *reading, struct thread *thread,
                                   const struct thread_status *seen)
{
    struct capture *capture =
        make_capture(thread, seen, (int64_t)reading->record->time, CAPTURE_ASLEEP);
    struct captured_stack *stack = capture->stack = record_read(reading);
    if (was_woken_late(seen) && stack->call != NO_SYSTEM_CALL)
        capture->state = STATE_SLEEPING;
    if (capture->state == STATE_RUNNING)
        capture->method = CAPTURE_IN_FLIGHT;
    else if (reading->settings->waits)
        stack->file = thread_read_file_behind(thread, &stack->seen);
    return capture;
}

static struct record_reading begin_reading(struct snapshot *snapshot, const struct record *record,
                                           struct thread *thread, unsigned char *buffer)
{
    struct process *process = &thread->list->process->process;
    const struct snapshot_process *known = snapshot_find_process(snapshot, process->pid);
    return (struct record_reading){.bpf = &snapshot->bpf,
                                   .settings = snapshot->settings,
                                   .process = process,
                                   .record = record,
                                   .buffer = buffer,
                                   .hints = thread->hints,
                                   .generation = known ? known->sent.generation : 0,
                                   .resolved = known ? known->sent.resolved : 0,
                                   .locks = known ? &known->sent.locks : NULL};
}

static void accept(struct turn *turn, struct capture *capture, const struct thread_status *seen)
{
    struct thread *thread = turn->thread;
    turn->capture = capture;
    capture->request = turn->request;
    thread->asleep.counters = capture->counters;
    thread->asleep.counters.valid = capture->stack && !(seen->flags & STATUS_ON_CPU);
    thread->asleep.state = capture->state;
    if (capture->stack)
        thread->asleep.call = capture->stack->seen;
}

bool snapshot_reader_take_turn(struct snapshot *snapshot, struct turn *turn, unsigned char *buffer)
{
    struct thread *thread = turn->thread;
    struct live_process *live = thread->list->process;
    struct process *process = &live->process;
    struct snapshot_thread *snapshot_thread = snapshot_find_thread(snapshot, thread->task.tid);
    if (!snapshot_thread || thread->is_gone || live->is_gone || process->space.needs_reset ||
        (snapshot_thread->seen.flags & (STATUS_EXITING | STATUS_IO_WORKER)))
        return false;
    const struct thread_status *seen = &snapshot_thread->seen;
    if (!screen(snapshot, snapshot_thread, thread))
        return true;
    if (!turn->is_repeat && reuse(snapshot_thread, turn, turn->woke)) {
        turn->capture->is_carried =
            (seen->state & (TASK_INTERRUPTIBLE | TASK_FROZEN)) == TASK_INTERRUPTIBLE &&
            !seen->flags;
        snapshot_thread->record = NULL;
        snapshot_set_carried(snapshot, snapshot_thread, turn->capture->is_carried);
        return true;
    }

    for (int retakes = 0; retakes <= MOST_RETAKES; retakes++) {
        bool is_retake = retakes || turn->is_repeat;
        if (is_retake) {
            outer_stack_read_before(&thread->outer, &live->live.target);
            snapshot_retake(snapshot, process, thread->task.tid);
        }
        if (seen->flags & STATUS_EXITING)
            return false;
        if (!snapshot_thread->record || snapshot_thread->record->is_incomplete)
            continue;
        struct record_reading reading =
            begin_reading(snapshot, snapshot_thread->record, thread, buffer);
        reading.outer = &thread->outer;
        reading.is_retry = turn->request.attempt > 0;
        reading.inner_tid = process->contended.addresses.count ? thread_inner_id(thread) : 0;
        if (is_retake) {
            reading.generation = process->space.generation;
            reading.resolved = process->space.resolved;
        }
        struct capture *capture = read_record(&reading, thread, seen);
        outer_stack_forget_before(&thread->outer);
        snapshot_request_pages(snapshot, snapshot_thread, &reading.request);
        if (!reading.lacks_pages || (retakes == MOST_RETAKES && capture->state == STATE_RUNNING)) {
            accept(turn, capture, seen);
            return true;
        }
        capture_destroy(capture);
    }
    thread->asleep.counters.valid = false;
    return false;
}

struct waking_capture snapshot_reader_read_waking(struct snapshot *snapshot,
                                                  const struct record *record,
                                                  struct thread *thread, unsigned char *buffer)
{
    struct waking_capture waking = {
        .sleeper = {(pid_t)record->sleeper_pid, (pid_t)record->sleeper_tid},
        .time = (int64_t)record->time,
        .slept = (int64_t)record->slept,
        .began_earlier = record->began_earlier,
        .kind = record->waker_kind};
    if (waking.kind != WAKER_THREAD)
        return waking;
    struct thread_status seen = record->thread;
    seen.flags = STATUS_ON_CPU;
    if (thread && !record->is_incomplete) {
        struct record_reading reading = begin_reading(snapshot, record, thread, buffer);
        waking.waker = read_record(&reading, thread, &seen);
    } else {
        waking.waker = xmalloc(sizeof(*waking.waker));
        *waking.waker = (struct capture){.pid = (pid_t)seen.pid,
                                         .tid = (pid_t)seen.tid,
                                         .time = waking.time,
                                         .method = CAPTURE_UNREAD,
                                         .state = STATE_RUNNING,
                                         .label = LABEL_RUNNING};
        memcpy(waking.waker->name, seen.name, sizeof(seen.name));
    }
    return waking;
}
