#include "capture/core_capturer.h"

#include "capture/stack_copier.h"
#include "capture/syscall_restart.h"

#include <stdlib.h>

/* No thread waits for these copies, so the first can be large. */
enum { FIRST_LIMIT = 1 << 20 };

/* A thread in a core never runs again. */
static const struct task_counters frozen = {.valid = true};

static struct core_capturer *self_of(struct capturer *capturer)
{
    return (struct core_capturer *)capturer;
}

static ssize_t read_core(void *target, uint64_t address, void *buffer, size_t size)
{
    return target_read(target, address, buffer, size);
}

static int64_t begin_round(struct capturer *capturer, bool is_last)
{
    (void)is_last;
    self_of(capturer)->next_thread = 0;
    process_begin_round(&self_of(capturer)->process);
    process_find_server(&self_of(capturer)->process);
    return 0;
}

static void read_call(struct core_capturer *self, const struct core_thread *thread,
                      struct system_call *call, long *result)
{
    struct registers registers;
    cpu_from_ptrace(&thread->registers, &registers);
    uint64_t around = 0, address = registers.value[CPU_PC] - sizeof(around) / 2;
    const struct code *code = CPU_HAS_LINK ? space_code(&self->process.space, address) : NULL;
    if (code)
        space_read_code(&self->process.space, code, address, &around, sizeof(around));
    cpu_stopped_call(&thread->registers, around, call, result);
}

static struct capture *next(struct capturer *capturer)
{
    struct core_capturer *self = self_of(capturer);
    if (!self->feedback.again) {
        if (self->next_thread++ == self->core->threads.count)
            return NULL;
        self->feedback = (struct capture_feedback){.hints.limit = FIRST_LIMIT};
    }
    self->feedback.again = false;
    const struct core_thread *thread = &self->core->threads.items[self->next_thread - 1];
    struct captured_stack *stack = xmalloc(sizeof(*stack));
    *stack = (struct captured_stack){.hints = self->feedback.hints,
                                     .generation = self->process.space.generation};
    long result;
    read_call(self, thread, &stack->seen, &result);
    cpu_from_ptrace(&thread->registers, &stack->copy.registers);
    stack->call = stack->seen.number;
    stack->is_newborn = restart_is_birth(&stack->seen, result);
    stack_copier_fill(
        &(struct stack_copier){&self->process.space, read_core, &self->core->target, self->buffer},
        stack);
    stack_copier_keep(stack);
    if (self->settings->sessions || self->settings->titles) {
        stack->session = xmalloc(sizeof(*stack->session));
        server_read_session(&self->process.server, &self->core->target, thread->pointer,
                            capture_session_request(self->settings), stack->session);
    }
    if (wait_kind_of_call(&stack->seen) != WAIT_OTHER)
        stack->file = stack->seen.args[0] == UNKNOWN_ARGUMENT
                          ? xstrdup("a descriptor")
                          : xasprintf("descriptor %d", (int)stack->seen.args[0]);

    /* A core records no states. But a thread that slept had to be woken out of its call. */
    struct capture *capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){.pid = self->process.pid,
                                .tid = thread->tid,
                                .method = CAPTURE_ASLEEP,
                                .state = restart_was_blocked(&stack->seen, result) ? STATE_SLEEPING
                                                                                   : STATE_RUNNING,
                                .counters = frozen,
                                .request = self->feedback.request,
                                .stack = stack};
    return capture;
}

static bool take_feedback(struct capturer *capturer, const struct capture *capture,
                          const struct capture_feedback *feedback)
{
    (void)capture;
    struct core_capturer *self = self_of(capturer);
    self->feedback = *feedback;
    return self->feedback.again = feedback->again && !feedback->request.needs_registers;
}

static struct process *process_of(struct capturer *capturer, pid_t pid)
{
    struct process *process = &self_of(capturer)->process;
    return pid == process->pid ? process : NULL;
}

static const struct core_thread *find(const struct intern *table, pid_t id)
{
    uint32_t place = intern_find(table, &id, sizeof(id));
    return place == INTERN_NONE ? NULL : *(const struct core_thread **)intern_value(table, place);
}

static struct lock_owner find_owner(struct capturer *capturer, pid_t pid, pid_t id, bool shared)
{
    (void)shared;
    const struct core_thread *thread = find(&self_of(capturer)->by_inner_id, id);
    return thread ? (struct lock_owner){.pid = pid, .tid = thread->tid} : (struct lock_owner){0};
}

static bool peek(struct capturer *capturer, struct thread_id id, struct system_call *call,
                 struct task_counters *counters)
{
    const struct core_thread *thread = find(&self_of(capturer)->by_tid, id.tid);
    long result;
    if (!thread)
        return false;
    read_call(self_of(capturer), thread, call, &result);
    if (!restart_was_blocked(call, result))
        call->number = NO_SYSTEM_CALL;
    *counters = frozen;
    return true;
}

void core_capturer_init(struct core_capturer *self, struct core *core,
                        const struct capture_settings *settings, struct catalog *catalog)
{
    static const struct capturer_ops ops = {.begin_round = begin_round,
                                            .next = next,
                                            .take_feedback = take_feedback,
                                            .process = process_of,
                                            .find_owner = find_owner,
                                            .peek = peek};
    *self = (struct core_capturer){.capturer = {.ops = &ops, .principal = core->target.pid},
                                   .core = core,
                                   .settings = settings,
                                   .process.pid = core->target.pid,
                                   .buffer = stack_buffer_create()};
    memcpy(self->process.name, core->name, sizeof(core->name));
    space_init(&self->process.space, catalog, &core->target);
    intern_init(&self->by_tid, sizeof(void *));
    intern_init(&self->by_inner_id, sizeof(void *));
    VEC_FOR (thread, core->threads) {
        /* gcore records the host's ids, while the locks in a container have the container's. */
        pid_t inner = glibc_thread_id(&core->target, thread->pointer);
        *(void **)intern_slot(&self->by_tid, &thread->tid, sizeof(pid_t), NULL) = thread;
        *(void **)intern_slot(&self->by_inner_id, inner ? &inner : &thread->tid, sizeof(pid_t),
                              NULL) = thread;
    }
}

void core_capturer_deinit(struct core_capturer *self)
{
    space_deinit(&self->process.space);
    stack_buffer_destroy(self->buffer);
    intern_deinit(&self->by_tid);
    intern_deinit(&self->by_inner_id);
}
