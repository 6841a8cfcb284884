#include "timing/slow_calls.h"

#include "capture/bpf/record_reader.h"
#include "capture/stack_copier.h"
#include "util/clock.h"

#include <stdatomic.h>
#include <stdlib.h>

/* A function that runs a whole statement has cleared it by its end, so it is read in mid-call. */
struct noted_session {
    uint64_t call_began;
    struct session_copy session;
};

static struct slow_calls *self_of(struct capturer *capturer)
{
    return (struct slow_calls *)capturer;
}

static struct process *process_of(struct capturer *capturer, pid_t pid)
{
    struct live_process *live = process_set_find(self_of(capturer)->processes, pid);
    return live ? &live->process : NULL;
}

static int64_t begin_round(struct capturer *capturer, bool is_last)
{
    (void)is_last;
    return clock_wall() - (clock_now() - (int64_t)self_of(capturer)->record->time) / MICROSECOND;
}

/* One thread can have noted a session for each of the timed functions that it is in. */
static struct noted_session *noted_for(struct slow_calls *slow, uint32_t tid, uint64_t entry)
{
    return intern_slot(&slow->noted, (uint64_t[]){tid, entry}, 2 * sizeof(uint64_t), NULL);
}

static void recall_session(struct slow_calls *slow, const struct record *record,
                           struct session_copy *session)
{
    const struct noted_session *noted =
        noted_for(slow, record->thread.tid, record->registers[SAVED_PC]);
    if (session->statement.size || noted->call_began != record->time)
        return;
    *session = noted->session;
    session->statement.bytes = session->text;
}

static struct capture *next(struct capturer *capturer)
{
    struct slow_calls *slow = self_of(capturer);
    const struct record *record = slow->record;
    if (!record)
        return NULL;
    slow->record = NULL;
    struct process *process = process_of(capturer, (pid_t)record->thread.pid);
    const struct sent_request *sent = intern_slot(&slow->sent, &process->pid, sizeof(pid_t), NULL);
    struct capture *capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){.pid = process->pid,
                                .tid = (pid_t)record->thread.tid,
                                .time = (int64_t)record->time,
                                .method = CAPTURE_IN_FLIGHT};
    memcpy(capture->name, record->thread.name, sizeof(record->thread.name));
    capture->stack = record_read(&(struct record_reading){.bpf = &slow->timer->bpf,
                                                          .settings = &slow->settings->capture,
                                                          .process = process,
                                                          .record = record,
                                                          .buffer = slow->buffer,
                                                          .hints.limit = STACK_MOST_BYTES,
                                                          .generation = sent->generation,
                                                          .resolved = sent->resolved});
    if (capture->stack->session && process->server.type)
        recall_session(slow, record, capture->stack->session);
    return capture;
}

/* The call is over, so there is no second try. */
static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    (void)capturer, (void)capture, (void)feedback;
    return false;
}

void slow_calls_init(struct slow_calls *slow, const struct timer *timer,
                     struct process_set *processes, const struct sample_settings *settings)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of};
    *slow = (struct slow_calls){.capturer.ops = &ops,
                                .timer = timer,
                                .processes = processes,
                                .settings = settings,
                                .buffer = stack_buffer_create()};
    intern_init(&slow->sent, sizeof(struct sent_request));
    intern_init(&slow->noted, sizeof(struct noted_session));
    profile_sink_init(&slow->sink, settings);
    round_driver_init(&slow->driver, settings, &slow->capturer, slow->sink.profile,
                      &slow->sink.sink);
}

void slow_calls_deinit(struct slow_calls *slow)
{
    round_driver_deinit(&slow->driver);
    profile_sink_deinit(&slow->sink);
    intern_deinit(&slow->sent);
    intern_deinit(&slow->noted);
    stack_buffer_destroy(slow->buffer);
}

void slow_calls_include(struct slow_calls *slow, struct process *process)
{
    process_find_server(process);
    if (process->pid == slow->processes->first)
        program_identify(&slow->program, &process->space);
    page_requests_update(intern_slot(&slow->sent, &process->pid, sizeof(pid_t), NULL),
                         &slow->timer->bpf, process, &slow->settings->capture);
}

void slow_calls_exclude(struct slow_calls *slow, pid_t pid)
{
    struct sent_request *sent = intern_slot(&slow->sent, &pid, sizeof(pid), NULL);
    sent->request = (struct process_request){0};
    bpf_module_request_for_process(&slow->timer->bpf, pid, NULL);
}

static bool are_equal(const struct session_copy *a, const struct session_copy *b)
{
    return a->connection == b->connection && a->began == b->began &&
           a->statement.size == b->statement.size && !memcmp(a->text, b->text, a->statement.size);
}

/* The thread runs on meanwhile. A reading counts if another agrees, and the call has not ended. */
static void note_session(void *arg, const struct frame_key *key, const struct open_frame *frame)
{
    struct slow_calls *slow = arg;
    const struct open_call *call = &frame->calls[0];
    const struct process *process = process_of(&slow->capturer, (pid_t)frame->pid);
    if (!process || !process->server.type || !call->began ||
        (uint64_t)clock_now() - call->began < slow->timer->control->slower / 4)
        return;
    struct noted_session *noted = noted_for(slow, frame->tid, call->entry);
    if (noted->call_began >= call->began)
        return;
    struct session_copy readings[2];
    struct open_frame after;
    for (size_t i = 0; i < COUNT_OF(readings); i++)
        server_read_session(&process->server, process->space.target, frame->thread_pointer,
                            capture_session_request(&slow->settings->capture), &readings[i]);
    if (readings[0].statement.size && are_equal(&readings[0], &readings[1]) &&
        timer_find_frame(slow->timer, key, &after) && after.calls[0].began == call->began)
        *noted = (struct noted_session){call->began, readings[0]};
}

void slow_calls_collect(struct slow_calls *slow)
{
    volatile struct timer_control *control = slow->timer->control;
    struct shared_area *shared = slow->timer->bpf.shared;
    unsigned buffer = control->buffer & 1;
    control->buffer = !buffer;
    atomic_thread_fence(memory_order_seq_cst);
    while (control->copiers[buffer])
        clock_sleep(100 * MICROSECOND);
    atomic_thread_fence(memory_order_seq_cst);

    const struct record *records = shared->records + (size_t)buffer * BUFFER_RECORDS;
    for (size_t i = 0; i < MIN(shared->control.used[buffer].records, BUFFER_RECORDS); i++) {
        if (records[i].is_incomplete || !process_of(&slow->capturer, (pid_t)records[i].thread.pid))
            continue;
        slow->record = &records[i];
        round_begin(&slow->driver, false);
        round_collect(&slow->driver);
        round_finish(&slow->driver);
    }
    shared->control.used[buffer] = (struct buffer_use){0};
    if (slow->settings->capture.statements != STATEMENTS_NONE)
        timer_visit_frames(slow->timer, note_session, slow);
}

struct profile *slow_calls_make_run(struct slow_calls *slow)
{
    if (!slow->sink.profile->samples)
        return NULL;
    struct profile *profile = profile_sink_make_run(&slow->sink, slow->processes->catalog);
    struct run *run = &profile->runs.items[0];
    program_describe_run(&slow->program, profile);
    run->settings = profile_add_string(profile, RUN_OF_SLOW_CALLS);
    run->lacks |= FACT_STATES | FACT_CALLS | FACT_ROUNDS;
    return profile;
}
