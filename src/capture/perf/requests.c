#include "capture/perf/requests.h"

#include "util/clock.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

/* Whether a thread has fallen asleep is looked at after so long, and then ever less often. */
#define FIRST_LOOK (100 * MICROSECOND)
#define RAREST_LOOK (4 * MILLISECOND)
/* One that has used so much CPU will give no sample; and one that waits so long gets no CPU. */
#define MOST_RUN_TIME (12 * MILLISECOND)
#define PATIENCE SECOND
enum { MOST_RETAKES = 2 };

bool perf_requests_init(struct perf_requests *self, bool needs_kernel, struct error *error)
{
    int refusal = perf_event_check(true);
    *self = (struct perf_requests){.with_kernel = !refusal};
    if (refusal && !needs_kernel)
        refusal = perf_event_check(false);
    if (refusal == -EACCES || refusal == -EPERM)
        return fail(
            error,
            "it is not permitted; it takes root, CAP_PERFMON or a lower kernel.perf_event_paranoid");
    if (refusal)
        return fail(error, "the kernel has no such events: %s", strerror(-refusal));
    self->sample_bytes = xmalloc(PERF_SAMPLE_BYTES);
    return true;
}

void perf_requests_deinit(struct perf_requests *self)
{
    VEC_FOR (request, self->pending)
        capture_destroy(request->turn.capture);
    free(self->pending.items);
    free(self->sample_bytes);
    perf_event_close(&self->own);
}

/* The event is on the main thread, which hardly runs. */
bool perf_requests_warm_up(struct perf_requests *self)
{
    return !self->own.ring && !self->first_error &&
           !(self->first_error = perf_event_open_on(&self->own, getpid(), self->with_kernel));
}

bool perf_requests_prepare(struct perf_requests *self, struct thread *thread)
{
    int error = thread->event.ring
                    ? 0
                    : perf_event_open_on(&thread->event, thread->task.tid, self->with_kernel);
    if (error && error != -ESRCH && !self->first_error)
        self->first_error = error;
    return !error;
}

static void arm(struct perf_requests *self, struct perf_request *request)
{
    struct thread *thread = request->turn.thread;
    outer_stack_read_before(&thread->outer, &thread->list->process->live.target);
    turn_read_beside_stack(&request->turn);
    perf_event_take(&thread->event, self->sample_bytes, &(struct perf_sample){0}); /* any old one */
    perf_event_arm(&thread->event);
    request->asked_at = clock_now();
    request->next_look = request->asked_at + FIRST_LOOK;
    request->run_time = 0;
}

void perf_requests_ask(struct perf_requests *self, const struct turn *turn)
{
    VEC_PUSH(self->pending, (struct perf_request){.turn = *turn});
    arm(self, &self->pending.items[self->pending.count - 1]);
}

struct sample_reader {
    const struct turn *turn;
    const struct stack_part *copied;
    bool is_worth_retaking;
};

/* What lies below SP is not copied, and is given as zeros; see `lacks_red_zone`. */
static ssize_t read_stack(void *arg, uint64_t address, void *buffer, size_t size)
{
    struct sample_reader *reader = arg;
    const struct stack_part *copied = reader->copied;
    struct thread *thread = reader->turn->thread;
    struct live_process *process = thread->list->process;
    unsigned char *bytes = buffer;
    size_t done = copied->start - address <= CPU_RED_ZONE ? MIN(copied->start - address, size) : 0;
    uint64_t skip = address + done - copied->start;
    memset(bytes, 0, done);
    if (skip < copied->size) {
        size_t length = MIN(size - done, copied->size - skip);
        memcpy(bytes + done, copied->bytes + skip, length);
        done += length;
        /* Before the first walk, the copier asks for more than it needs. */
        if (!reader->turn->request.attempt && !thread->hints.top)
            return (ssize_t)done;
    }
    if (done < size)
        done += outer_stack_read_after(
            &thread->outer, &process->process.space.maps, &process->live.target,
            (struct stack_part){address, size, bytes}, done, &reader->is_worth_retaking);
    return (ssize_t)done;
}

static bool has_same_statement(const struct session_copy *a, const struct session_copy *b)
{
    return a->began == b->began && a->statement.size == b->statement.size &&
           memcmp(a->text, b->text, a->statement.size) == 0;
}

static void keep_what_stayed(struct turn *turn)
{
    struct session_copy *session = turn->capture->stack->session, before = {0};
    int32_t owners[MOST_CONTENDED_LOCKS];
    struct lock_addresses locks = turn->capture->stack->held;
    memcpy(owners, turn->owners, sizeof(owners));
    if (session)
        before = *session;
    turn_read_beside_stack(turn);
    for (size_t i = 0; i < MOST_CONTENDED_LOCKS; i++)
        if (i >= locks.count || locks.of[i] != turn->capture->stack->held.of[i] ||
            owners[i] != turn->owners[i])
            turn->owners[i] = 0;
    if (!session)
        return;
    if (session->address != before.address || session->connection != before.connection)
        memset(session, 0, offsetof(struct session_copy, text));
    if (!has_same_statement(session, &before))
        session->statement.size = 0;
    session->event = session->event == before.event ? session->event : 0;
}

/* Returns false if the thread is to be copied again. */
static bool take_sample(struct perf_request *request, const struct perf_sample *sample,
                        unsigned char *buffer)
{
    struct turn *turn = &request->turn;
    struct captured_stack *stack = turn->capture->stack;
    struct process *process = &turn->thread->list->process->process;
    struct sample_reader reader = {turn, &sample->stack, false};
    keep_what_stayed(turn);
    if (!request->retakes)
        turn_tell_queueing(turn, sample->time - PERF_PERIOD);
    stack->copy = (struct stack_copy){.registers = sample->registers, .lacks_red_zone = true};
    stack->call = sample->is_in_kernel ? CALL_IN_CODE : NO_SYSTEM_CALL;
    stack_copier_fill(&(struct stack_copier){&process->space, read_stack, &reader, buffer}, stack);
    outer_stack_forget_before(&turn->thread->outer);
    if (reader.is_worth_retaking && request->retakes++ < MOST_RETAKES) {
        memset(stack->copy.parts, 0, sizeof(stack->copy.parts));
        return false;
    }
    turn_keep_stack(turn);
    return true;
}

static bool is_in_vain(struct perf_request *request, int64_t now)
{
    struct thread *thread = request->turn.thread;
    struct system_call call;
    struct task_counters counters;
    request->next_look = now + MIN(now - request->asked_at, RAREST_LOOK);
    if (task_read_call(&thread->task, &call) || task_read_counters(&thread->task, &counters) ||
        !call.running)
        return true;
    request->run_time = request->run_time ? request->run_time : counters.run_time;
    bool is_hopeless =
        counters.run_time - request->run_time > MOST_RUN_TIME || now - request->asked_at > PATIENCE;
    thread->round.cannot_stop |= is_hopeless;
    return is_hopeless;
}

/* The ring is read after the look, as a thread can give its sample and then sleep. */
static bool is_over(struct perf_requests *self, struct perf_request *request, unsigned char *buffer)
{
    struct thread *thread = request->turn.thread;
    int64_t now = clock_now();
    bool is_missed = now >= request->next_look && is_in_vain(request, now);
    struct perf_sample sample;
    if (!perf_event_take(&thread->event, self->sample_bytes, &sample)) {
        if (thread->round.cannot_stop) /* its id may be another thread's by now */
            perf_event_close(&thread->event);
        return request->turn.missed = is_missed;
    }
    if (take_sample(request, &sample, buffer))
        return true;
    arm(self, request);
    return false;
}

void perf_requests_poll(struct perf_requests *self, unsigned char *buffer, turn_list *done)
{
    for (size_t i = self->pending.count; i-- > 0;)
        if (is_over(self, &self->pending.items[i], buffer)) {
            VEC_PUSH(*done, self->pending.items[i].turn);
            self->pending.items[i] = self->pending.items[--self->pending.count];
        }
}

void perf_requests_wait(const struct perf_requests *self, int64_t until)
{
    AUTO_FREE VEC(struct pollfd) events = {0};
    VEC_FOR (request, self->pending) {
        VEC_PUSH(events, (struct pollfd){.fd = request->turn.thread->event.fd, .events = POLLIN});
        until = MIN(until, request->next_look);
    }
    int64_t left = until - clock_now();
    struct timespec timeout = clock_span(MAX(left, 0));
    ppoll(events.items, events.count, &timeout, NULL);
}
