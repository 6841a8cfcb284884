/*
 * The capture that stops no thread. Its round takes one snapshot, and then reads each thread's copy
 * from that. A thread that it cannot copy is left to the ptrace round, which comes last, and reads
 * only /proc.
 */
#include "capture/live/method.h"

#include "capture/bpf/snapshot_reader.h"

#include <stdlib.h>

struct bpf_capturer {
    struct live_capturer live;
    struct snapshot *snapshot;
    turn_list turns;                            /* of this round */
    size_t next_turn, next_waking, next_delays; /* places in those and in the snapshot's lists */
};

static struct bpf_capturer *self_of(const struct capturer *capturer)
{
    return (struct bpf_capturer *)capturer;
}

static bool init(struct live_capturer *live, struct error *error)
{
    return (self_of(&live->capturer)->snapshot =
                snapshot_create(&live->settings, &live->capturer.moved, error)) != NULL;
}

static void deinit(struct live_capturer *live)
{
    struct bpf_capturer *self = self_of(&live->capturer);
    snapshot_destroy(self->snapshot);
    free(self->turns.items);
}

static void take_snapshot(struct bpf_capturer *self, uint64_t round)
{
    struct thread_set *threads = &self->live.threads;
    struct priority *priority = &self->live.ptrace.tracer.priority;
    struct capturer *capturer = &self->live.capturer;
    VEC_FOR (entry, threads->lists) {
        if (entry->list->process->last_round == round)
            snapshot_include(self->snapshot, &entry->list->process->process);
        self->snapshot->needs_whole |= entry->list->was_listed;
    }
    if (capturer->wants_all)
        snapshot_carry_none(self->snapshot);
    capturer->wants_all = false;
    /* A snapshot that waited for its target to let go of the CPU would find it asleep too often. */
    priority_raise(priority, priority_is_frugal(priority));
    snapshot_take(self->snapshot);
    /* A thread that was born since the listing may be gone before the next. */
    VEC_FOR (id, self->snapshot->newcomers) {
        struct thread_list *list = thread_set_find_list(threads, id->pid);
        if (list)
            thread_list_add(list, id->tid);
    }
}

static void add_turn(struct bpf_capturer *self, struct thread *thread, uint64_t round)
{
    if (thread && thread->list->process->last_round == round &&
        thread_join_round(thread, round, &self->live.settings))
        VEC_PUSH(self->turns,
                 (struct turn){.thread = thread, .round = round, .woke = self->live.ptrace.began});
}

static int64_t begin_round(struct capturer *capturer, bool is_last)
{
    struct bpf_capturer *self = self_of(capturer);
    struct snapshot *snapshot = self->snapshot;
    struct open_round *round = ptrace_round_open_empty(&self->live.ptrace, is_last);
    take_snapshot(self, round->number);
    self->turns.count = self->next_turn = self->next_waking = self->next_delays = 0;
    round->found_threads = snapshot->carried > 0;
    VEC_FOR (thread, snapshot->visited)
        add_turn(self,
                 thread_set_find(&self->live.threads, (pid_t)(*thread)->seen.pid,
                                 (pid_t)(*thread)->seen.tid),
                 round->number);
    /* A thread that the iterator has not found needs a turn too, in which its death is noticed. */
    size_t known = 0;
    VEC_FOR (entry, self->live.threads.lists)
        known += entry->list->threads.count;
    if (self->turns.count + snapshot->carried < known)
        VEC_FOR (entry, self->live.threads.lists)
            VEC_FOR (member, entry->list->threads)
                if (!snapshot_find_thread(snapshot, (pid_t)member->tid))
                    add_turn(self, member->thread, round->number);
    return round->time;
}

static struct capture *next(struct capturer *capturer)
{
    struct bpf_capturer *self = self_of(capturer);
    struct ptrace_round *ptrace = &self->live.ptrace;
    tracer_poll(&ptrace->tracer);
    priority_relax(&ptrace->tracer.priority, ptrace->began);
    while (self->next_turn < self->turns.count) {
        struct turn *turn = &self->turns.items[self->next_turn++];
        if (turn->thread->round.refusals ||
            !snapshot_reader_take_turn(self->snapshot, turn, ptrace->tracer.buffer)) {
            ptrace_round_add(ptrace, *turn);
            continue;
        }
        ptrace->backlog.rounds.items[0].found_threads = true;
        if (turn->capture)
            return turn->capture;
    }
    return ptrace_round_next(ptrace);
}

static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    struct bpf_capturer *self = self_of(capturer);
    struct snapshot_thread *thread =
        capture->is_carried ? snapshot_find_thread(self->snapshot, capture->tid) : NULL;
    if (thread)
        snapshot_set_carried(self->snapshot, thread, false);
    struct turn turn;
    bool again = ptrace_round_take_feedback(&self->live.ptrace, capture, feedback, &turn);
    if (again)
        VEC_PUSH(self->turns, turn);
    return again;
}

static bool next_waking(struct capturer *capturer, struct waking_capture *waking)
{
    struct bpf_capturer *self = self_of(capturer);
    if (self->next_waking == self->snapshot->wakings.count)
        return false;
    const struct record *record = self->snapshot->wakings.items[self->next_waking++];
    struct thread *waker = record->waker_kind == WAKER_THREAD
                               ? thread_set_find(&self->live.threads, (pid_t)record->thread.pid,
                                                 (pid_t)record->thread.tid)
                               : NULL;
    *waking =
        snapshot_reader_read_waking(self->snapshot, record, waker, self->live.ptrace.tracer.buffer);
    return true;
}

static bool next_delays(struct capturer *capturer, struct thread_delays *delays)
{
    struct bpf_capturer *self = self_of(capturer);
    if (self->next_delays == self->snapshot->delays.count)
        return false;
    *delays = self->snapshot->delays.items[self->next_delays++];
    return true;
}

const struct live_method bpf_method = {.choice = CHOOSE_BPF,
                                       .kind = CAPTURED_BY_BPF,
                                       .name = "BPF",
                                       .option = "bpf",
                                       .size = sizeof(struct bpf_capturer),
                                       .init = init,
                                       .deinit = deinit,
                                       .ops = {.begin_round = begin_round,
                                               .next = next,
                                               .take_feedback = take_feedback,
                                               .next_waking = next_waking,
                                               .next_delays = next_delays}};
