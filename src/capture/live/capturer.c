#include "capture/live/capturer.h"

#include "capture/live/method.h"
#include "util/clock.h"
#include "util/message.h"

#include <stdlib.h>

/* Another pmp holds a thread for far less than this. */
#define OTHER_PMP_TIME (10 * MILLISECOND)

#ifndef HAVE_BPF
static bool refuse_bpf(struct live_capturer *self, struct error *error)
{
    (void)self;
    return fail(error, "this pmp was built without libbpf or clang");
}

const struct live_method bpf_method = {.choice = CHOOSE_BPF,
                                       .name = "BPF",
                                       .option = "bpf",
                                       .size = sizeof(struct live_capturer),
                                       .init = refuse_bpf};
#endif

/* `auto` takes the first that can be had. Loading BPF is not worth it for a single round, unless
 * sleepers need registers that /proc does not show. */
static const struct live_method *const methods[][3] = {{&bpf_method, &perf_method, &ptrace_method},
                                                       {&perf_method, &bpf_method, &ptrace_method}};

static struct process *find_process(struct capturer *capturer, pid_t pid)
{
    const struct thread_list *list =
        thread_set_find_list(&live_capturer_of(capturer)->threads, pid);
    return list ? &list->process->process : NULL;
}

static struct lock_owner find_owner(struct capturer *capturer, pid_t pid, pid_t id, bool shared)
{
    return thread_set_find_owner(&live_capturer_of(capturer)->threads, pid, id, shared);
}

static bool peek(struct capturer *capturer, struct thread_id id, struct system_call *call,
                 struct task_counters *counters)
{
    struct thread *thread = thread_set_find(&live_capturer_of(capturer)->threads, id.pid, id.tid);
    return thread && task_read_call(&thread->task, call) == 0 && !call->running &&
           task_read_counters(&thread->task, counters) == 0;
}

static struct capturer *try_method(const struct live_method *method,
                                   const struct capture_settings *settings, struct error *error)
{
    struct live_capturer *self = xcalloc(1, method->size);
    self->method = method;
    self->settings = *settings;
    /* Beside perf, `auto` may still stop a sleeper that cannot notice it, for its registers. */
    if (method == &bpf_method || settings->choice == CHOOSE_PERF)
        self->settings.stop = STOP_NONE;
    if (method->init && !method->init(self, error)) {
        free(self);
        return NULL;
    }
    self->ops = method->ops;
    self->ops.process = find_process;
    self->ops.find_owner = find_owner;
    self->ops.peek = peek;
    self->ops.next_waking = settings->wakers ? method->ops.next_waking : NULL;
    self->ops.next_delays = settings->delays ? method->ops.next_delays : NULL;
    self->capturer = (struct capturer){.ops = &self->ops,
                                       .kind = method->kind,
                                       .wakes_sleepers = self->settings.stop == STOP_EACH};
    return &self->capturer;
}

struct capturer *live_capturer_create(const struct capture_settings *settings, bool is_single_round,
                                      struct error *error)
{
    AUTO_FREE struct text passed_over = {0};
    for (size_t i = 0; i < COUNT_OF(*methods); i++) {
        const struct live_method *method = methods[is_single_round && !CPU_HAS_LINK][i];
        if (settings->choice != CHOOSE_AUTO && settings->choice != method->choice)
            continue;
        AUTO_ERROR struct error why = {0};
        struct capturer *capturer = try_method(method, settings, &why);
        if (capturer) {
            text_append(&capturer->passed_over, passed_over.data, passed_over.length);
            return capturer;
        }
        text_printf(&passed_over, "  not by %s, as %s\n", method->option, why.lines.items[0]);
        if (settings->choice != CHOOSE_AUTO)
            fail(error, "cannot use %s: %s", method->name, why.lines.items[0]);
    }
    return NULL;
}

bool live_capturer_attach(struct capturer *capturer, const struct process_choice *processes,
                          struct catalog *catalog, struct error *error)
{
    struct live_capturer *self = live_capturer_of(capturer);
    self->settings.processes = *processes;
    ptrace_round_init(&self->ptrace, capturer, &self->settings, &self->threads);
    if (!thread_set_init(&self->threads, &self->settings, catalog, error))
        return false;
    capturer->principal = self->threads.processes.first;
    VEC_FOR (entry, self->threads.lists)
        capturer->first_thread_count += entry->list->process->process.thread_count;
    return true;
}

void live_capturer_destroy(struct capturer *capturer)
{
    struct live_capturer *self = live_capturer_of(capturer);
    if (!self)
        return;
    if (self->ptrace.capturer) { /* it has been attached */
        thread_set_deinit(&self->threads);
        ptrace_round_deinit(&self->ptrace);
    }
    if (self->method->deinit)
        self->method->deinit(self);
    free(capturer->passed_over.data);
    free(capturer->moved.items);
    free(self);
}

static struct tracer *tracer_of(const struct capturer *capturer)
{
    return &live_capturer_of(capturer)->ptrace.tracer;
}

void live_capturer_enter(struct capturer *capturer)
{
    tracer_enter(tracer_of(capturer));
}

void live_capturer_leave(struct capturer *capturer)
{
    tracer_leave(tracer_of(capturer));
}

bool live_capturer_needs_new_thread(const struct capturer *capturer)
{
    return tracer_of(capturer)->must_exit;
}

void live_capturer_sleep(struct capturer *capturer, int64_t until, int fd)
{
    struct tracer *tracer = tracer_of(capturer);
    priority_raise(&tracer->priority, tracer->count || priority_suits_tick(&tracer->priority));
    tracer_sleep(tracer, until, fd);
}

void live_capturer_set_alarm(struct capturer *capturer, int64_t time)
{
    struct live_capturer *self = live_capturer_of(capturer);
    if (self->method->reads_ahead)
        self->ptrace.alarm = time;
}

void live_capturer_read_ahead(struct capturer *capturer, bool is_last)
{
    tracer_note_round(tracer_of(capturer));
    ptrace_round_open(&live_capturer_of(capturer)->ptrace, is_last);
}

size_t live_capturer_open_rounds(const struct capturer *capturer)
{
    return live_capturer_of(capturer)->ptrace.backlog.rounds.count;
}

bool live_capturer_has_processes(const struct capturer *capturer)
{
    VEC_FOR (entry, live_capturer_of(capturer)->threads.lists)
        if (!entry->list->process->is_gone)
            return true;
    return false;
}

void live_capturer_conclude(struct capturer *capturer)
{
    struct live_capturer *self = live_capturer_of(capturer);
    process_set_conclude(&self->threads.processes);
    const struct perf_requests *perf = self->ptrace.reader.perf;
    if (perf && perf->first_error)
        message_warn(
            "some running threads count as [running], as they could have no perf event: %s",
            strerror(-perf->first_error));
    bool waited = false;
    VEC_FOR (entry, self->threads.lists) {
        /* Another tracer is in the way only of a capture that stops threads. */
        if (self->method != &ptrace_method && !entry->list->was_missed)
            continue;
        if (entry->list->tracer && !entry->list->warned_of_tracer && !waited) {
            clock_sleep(OTHER_PMP_TIME);
            waited = true;
        }
        thread_list_check_tracer(entry->list);
    }
}

bool live_capturer_holds_threads(const struct capturer *capturer)
{
    return tracer_of(capturer)->count > 0;
}

void live_capturer_count_open_pauses(struct capturer *capturer)
{
    tracer_count_open_pauses(tracer_of(capturer));
}
