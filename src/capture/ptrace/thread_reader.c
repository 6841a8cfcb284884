/*
 * Two files tell nearly everything. `schedstat` has the thread's counters: if those of a sleeper
 * are unchanged, it has not run. `syscall` says "running", or gives the call, SP and PC.
 *
 *     read the counters and the call
 *       |- asleep as it was last time ............................ CAPTURE_UNCHANGED
 *       |- asleep: copy the stack, and read the counters again
 *       |    |- the same ......................................... CAPTURE_ASLEEP
 *       |    `- it ran meanwhile: a torn copy; in a retry, start over once it is back in that sleep
 *       |- running, where perf events copy those ................. CAPTURE_IN_FLIGHT
 *       `- running, or its registers are needed: ask the stop policy
 *            |- stop ............................................. CAPTURE_STOPPED
 *            |- wait for it to fall asleep, and start over
 *            `- leave it ......................................... CAPTURE_UNREAD
 *
 * However often it starts over, the first look decides the state.
 */
#include "capture/ptrace/thread_reader.h"

#include "capture/syscall_restart.h"
#include "util/clock.h"

#include <errno.h>
#include <sys/resource.h>

/* How often to start over with a thread, before it is counted with what there is. */
enum { MOST_READINGS = 16 };
/* Where thrift is wanted, a thread that has long slept is read in full only once in so many rounds.
 */
enum { DORMANT_ROUNDS = 16 };
/* For how long a round may wait for threads to fall asleep again. */
#define ROUND_PATIENCE (20 * MILLISECOND)
/* How often a thread is waited for in vain to go back to a transfer. */
enum { TRANSFER_ROUNDS = 8 };
#define TRANSFER_STEP (40 * MICROSECOND)
/* No piece of a transfer takes this much CPU. */
#define TRANSFER_PIECE (500 * MICROSECOND)
/* The wait for a thread to be back in its sleep grows by this with each reading. */
#define RETURN_STEP (25 * MICROSECOND)
/* The CPU that it takes to go back to sleep, for a thread that is pushed off it meanwhile. */
#define WAY_BACK (50 * MICROSECOND)
/* A reading that takes this long has blocked. The process is then suspect for a while. */
#define SLOW_READING MILLISECOND
#define SUSPICION (60 * SECOND)
/* After longer than this, the thread may be deep in a call that a stop would break. */
#define FRESH_READING (200 * MICROSECOND)

/* A thread is mostly in the kernel with so many ticks there for each in user mode. It takes a few
 * ticks to tell. */
enum { KERNEL_TICKS_FOR_ONE = 4, TELLING_TICKS = 4 };
#define TICKS_INTERVAL (50 * MILLISECOND)

enum { LONGEST_KERNEL_STACK = 8192 };

enum outcome { DONE, START_OVER };

struct reading {
    struct thread_reader *reader;
    struct turn *turn;
    struct thread *thread;
    int number;               /* from 1 */
    bool was_waited_for;      /* to go back to a transfer */
    bool has_moved_on;        /* it did not */
    bool seemed_woken_by_pmp; /* at the first look */

    /* These are read anew each time. */
    int64_t time;
    struct task_counters counters;
    struct system_call call;
    struct task_stat stat; /* its state is 0 if it has not been read */
};

static bool is_last(const struct reading *reading)
{
    return reading->number > MOST_READINGS;
}

static enum thread_state state_of(char letter)
{
    switch (letter) {
    case 'R':
        return STATE_RUNNING;
    case 'D':
        return STATE_DISK;
    case 'T':
    case 't':
        return STATE_STOPPED;
    default:
        return STATE_SLEEPING;
    }
}

/* Returns false if the thread is gone or going. */
static bool read_stat(struct reading *reading)
{
    struct thread *thread = reading->thread;
    struct live_process *process = thread->list->process;
    struct task_stat *stat = &reading->stat;
    int error = task_read_stat(&thread->task, stat);
    if (error || stat->exiting) {
        if (error && error != -ESRCH)
            live_process_abandon(process, ACCESS_FIND, error);
        thread->is_gone = thread->list->saw_death = true;
        return false;
    }
    thread->is_screened = thread->is_screened && strcmp(thread->name, stat->name) == 0;
    memcpy(thread->name, stat->name, sizeof(thread->name));
    if (thread->task.tid == process->process.pid)
        memcpy(process->process.name, stat->name, sizeof(stat->name));
    return true;
}

static struct capture *add_capture(const struct reading *reading, enum capture_method method,
                                   enum thread_state state)
{
    const struct thread *thread = reading->thread;
    struct capture *capture = reading->turn->capture = xmalloc(sizeof(*capture));
    *capture = (struct capture){.pid = thread->list->process->process.pid,
                                .tid = thread->task.tid,
                                .time = reading->time,
                                .method = method,
                                .state = state,
                                .counters = reading->counters,
                                .request = reading->turn->request};
    memcpy(capture->name, thread->name, sizeof(capture->name));
    return capture;
}

static enum outcome leave_unread(const struct reading *reading, enum thread_state state,
                                 const char *label)
{
    add_capture(reading, CAPTURE_UNREAD, state)->label = label;
    return DONE;
}

/* The whole stack takes CAP_SYS_ADMIN. Anybody else gets the wait channel. */
static char *read_kernel_stack(const struct thread *thread)
{
    char text[LONGEST_KERNEL_STACK];
    bool *hidden = &thread->list->kernel_stacks_hidden;
    int error = *hidden ? -EACCES : task_read_text(&thread->task, "stack", text, sizeof(text));
    *hidden = error && error != -ESRCH;
    if (*hidden)
        error = task_read_text(&thread->task, "wchan", text, sizeof(text));
    return error || *text == '0' ? NULL : xstrdup(text);
}

/* Adds a capture that lacks only its registers and its stack's bytes. */
static struct captured_stack *add_stack(const struct reading *reading, enum capture_method method)
{
    const struct capture_settings *settings = reading->reader->settings;
    enum thread_state state = reading->turn->first.state;
    struct thread *thread = reading->thread;
    struct captured_stack *stack = xmalloc(sizeof(*stack));
    *stack = (struct captured_stack){.hints = thread->hints,
                                     .seen = reading->call,
                                     .call = reading->call.number,
                                     .generation = thread->list->process->process.space.generation};
    if (settings->waits && state != STATE_RUNNING)
        stack->file = thread_read_file_behind(thread, &reading->call);
    if (settings->kernel && state != STATE_RUNNING)
        stack->kernel = read_kernel_stack(thread);
    if (settings->sessions || settings->titles)
        stack->session = xmalloc(sizeof(*stack->session));
    if (settings->sessions && server_needs_thread_pointer(&thread->list->process->process.server))
        thread_pointer(thread);
    return add_capture(reading, method, state)->stack = stack;
}

static struct captured_stack *copy_as_it_lies(const struct reading *reading)
{
    struct captured_stack *stack = add_stack(reading, CAPTURE_ASLEEP);
    struct stack_copier copier = turn_copier(reading->turn, reading->reader->tracer->buffer);
    cpu_from_call(&reading->call, &stack->copy.registers);
    turn_copy_stack(reading->turn, &copier);
    return stack;
}

static enum outcome copy_asleep(const struct reading *reading)
{
    struct thread *thread = reading->thread;
    enum thread_state state = reading->turn->first.state;
    struct captured_stack *stack = copy_as_it_lies(reading);
    struct task_counters after;
    int error = task_read_counters(&thread->task, &after);
    turn_keep_stack(reading->turn);

    thread->needs_stat |= !stack->copy.parts[0].size; /* it may be exiting */
    stack->is_torn = error || !task_counters_equal(&reading->counters, &after);
    if ((state == STATE_UNKNOWN && thread->needs_stat) || error ||
        (stack->is_torn && (reading->turn->request.attempt || state == STATE_RUNNING))) {
        capture_destroy(reading->turn->capture);
        reading->turn->capture = NULL;
        return START_OVER;
    }
    if (stack->is_torn) {
        stack->held.count = 0;
        reading->turn->capture->counters.valid = false;
    } else if (state != STATE_RUNNING) {
        thread->asleep.counters = after;
        thread->asleep.call = reading->call;
        thread->asleep.state = state;
    }
    return DONE;
}

/* Of a sleep that has ended, only the place is known. */
static enum outcome keep_first_look(struct reading *reading)
{
    const struct first_look *first = &reading->turn->first;
    if (first->state == STATE_RUNNING)
        return leave_unread(reading, STATE_RUNNING, LABEL_RUNNING);
    reading->call = first->call;
    struct captured_stack *stack = copy_as_it_lies(reading);
    memset(stack->copy.parts, 0, sizeof(stack->copy.parts));
    stack->held.count = 0;
    stack->generation = first->generation;
    stack->is_bare = true;
    return DONE;
}

/* Returns false if there is no more time for that. */
static bool wait_a_moment(const struct reading *reading)
{
    struct thread_reader *reader = reading->reader;
    if (is_last(reading) || reader->waited >= ROUND_PATIENCE)
        return false;
    int64_t began = clock_now(), until = began + reading->number * RETURN_STEP;
    while (clock_now() < until)
        tracer_sleep(reader->tracer, until, -1);
    reader->waited += until - began;
    return true;
}

void thread_reader_get_ready(struct thread_reader *reader, struct thread_list *list)
{
    const struct target *target = &list->process->live.target;
    priority_raise(&reader->tracer->priority, true);
    /* A fork locks the memory. Let this read wait for that, and not one with the thread stopped. */
    if (clock_now() - list->unlocked_at > FRESH_READING / 2) {
        target->ops->has_called_exec(target);
        list->unlocked_at = clock_now();
    }
}

static enum outcome prepare_stop(const struct reading *reading)
{
    thread_reader_get_ready(reading->reader, reading->thread->list);
    bool breaks_calls_anyway =
        reading->reader->settings->stop == STOP_EACH && !reading->call.running;
    /* On a slow machine no reading is fresh, but one more look tells that a sleeper has not moved.
     */
    struct system_call call;
    if (clock_now() - reading->time > FRESH_READING && !is_last(reading) && !breaks_calls_anyway &&
        (reading->call.running || task_read_call(&reading->thread->task, &call) ||
         !system_calls_equal(&call, &reading->call)))
        return START_OVER;
    add_stack(reading, CAPTURE_STOPPED);
    return DONE;
}

/*
 * A thread that has lately been blocked in a large write may have woken only to move one more
 * piece, and a stop would end the call there. If so, it is asleep again soon after it gets a CPU.
 */
static enum outcome wait_out_transfer(struct reading *reading)
{
    struct thread_reader *reader = reading->reader;
    struct thread *thread = reading->thread;
    if (reader->waited >= ROUND_PATIENCE || is_last(reading))
        return leave_unread(reading, STATE_RUNNING, LABEL_RUNNING);
    reading->was_waited_for = true;

    while (reader->waited < ROUND_PATIENCE && !reading->has_moved_on) {
        int64_t began = clock_now();
        tracer_sleep(reader->tracer, began + TRANSFER_STEP, -1);
        reader->waited += clock_now() - began;
        struct system_call call;
        struct task_counters now;
        if (task_read_call(&thread->task, &call) || !call.running ||
            task_read_counters(&thread->task, &now))
            break;
        reading->has_moved_on =
            !now.valid || now.run_time - reading->counters.run_time > TRANSFER_PIECE;
    }
    thread->transfer_rounds -= reading->has_moved_on;
    return START_OVER;
}

/* Such a thread is likely to be in a long call, which a stop would cut short. */
static bool is_mostly_in_kernel(struct thread *thread, int64_t now)
{
    struct task_stat stat;
    if (now - thread->ticks.read_at < TICKS_INTERVAL || task_read_stat(&thread->task, &stat))
        return thread->is_mostly_in_kernel;
    thread->ticks.read_at = now;
    uint64_t user = stat.user_ticks - thread->ticks.user,
             kernel = stat.kernel_ticks - thread->ticks.kernel;
    if (user + kernel >= TELLING_TICKS) {
        thread->is_mostly_in_kernel = kernel > KERNEL_TICKS_FOR_ONE * user;
        thread->ticks.user = stat.user_ticks;
        thread->ticks.kernel = stat.kernel_ticks;
    }
    return thread->is_mostly_in_kernel;
}

static enum stop_verdict ask_policy(const struct reading *reading, char state)
{
    struct thread *thread = reading->thread;
    bool may_spare = state == 'R' && reading->reader->settings->spares &&
                     reading->reader->settings->stop == STOP_RUNNING;
    struct stop_facts facts = {
        .policy = reading->reader->settings->stop,
        .state = state,
        .call = reading->call,
        .needs_registers = reading->turn->request.needs_registers,
        .is_refused = thread->round.cannot_stop,
        .is_spared = may_spare && (thread->was_cut || is_mostly_in_kernel(thread, reading->time)),
        .may_be_in_transfer = thread->transfer_rounds && !reading->has_moved_on};
    struct task_status status;
    if (stop_policy_minds_filter(&facts))
        facts.has_filter = task_read_status(&thread->task, &status) || status.seccomp;
    return stop_policy_decide(&facts);
}

bool thread_reader_may_get_registers(const struct thread_reader *reader,
                                     const struct thread *thread, const struct capture *capture)
{
    struct task_status status;
    if (reader->settings->stop == STOP_NONE || task_read_status(&thread->task, &status) ||
        status.state == 'R')
        return false;
    return stop_policy_decide(
               &(struct stop_facts){.policy = reader->settings->stop,
                                    .state = status.state,
                                    .call = capture->stack->seen,
                                    .needs_registers = true,
                                    .is_refused = thread->round.cannot_stop || status.tracer,
                                    .has_filter = status.seccomp}) == VERDICT_STOP;
}

static enum outcome prepare_event(struct reading *reading)
{
    struct perf_requests *perf = reading->reader->perf;
    /* That takes so long that the look no longer counts. */
    if (perf_requests_warm_up(perf)) {
        reading->turn->first.is_taken = false;
        return START_OVER;
    }
    if (reading->thread->round.cannot_stop || !perf_requests_prepare(perf, reading->thread))
        return leave_unread(reading, STATE_RUNNING, LABEL_RUNNING);
    add_stack(reading, CAPTURE_IN_FLIGHT);
    return DONE;
}

static enum outcome read_running(struct reading *reading)
{
    if (reading->reader->perf)
        return prepare_event(reading);
    switch (ask_policy(reading, 'R')) {
    case VERDICT_STOP:
        return prepare_stop(reading);
    case VERDICT_WAIT:
        return wait_out_transfer(reading);
    default:
        return leave_unread(reading, STATE_RUNNING, LABEL_RUNNING);
    }
}

/* Returns false if there is no more to do: it is gone, not wanted, or has no stack to read. */
static bool screen(struct reading *reading)
{
    struct thread *thread = reading->thread;
    if (!read_stat(reading) || !thread_is_wanted(thread, reading->reader->settings)) {
        thread->asleep.counters.valid = thread->is_screened = false;
        return false;
    }
    if (reading->stat.io_worker) /* a kernel thread inside the process */
        leave_unread(reading, state_of(reading->stat.state), LABEL_IO_WORKER);
    return thread->is_screened = !reading->stat.io_worker;
}

static void take_first_look(const struct reading *reading, enum thread_state state)
{
    reading->turn->first = (struct first_look){
        true, state, reading->call, reading->thread->list->process->process.space.generation};
}

/* With no `syscall` file, only a stop shows anything. */
static enum outcome read_without_call(struct reading *reading)
{
    if (!screen(reading))
        return DONE;
    char state = reading->stat.state;
    reading->call = (struct system_call){.running = state == 'R', .number = NO_SYSTEM_CALL};
    if (!reading->turn->first.is_taken)
        take_first_look(reading, state_of(state));
    if (state == 'R')
        return read_running(reading);
    return ask_policy(reading, state) == VERDICT_STOP
               ? prepare_stop(reading)
               : leave_unread(reading, state_of(state), LABEL_TRUNCATED);
}

/* Its stat is a quarter of the cost of a first reading, and a sleeper's stack can do without it. */
static bool can_skip_stat(const struct reading *reading)
{
    const struct capture_settings *settings = reading->reader->settings;
    const struct thread *thread = reading->thread;
    return settings->only_stacks && settings->stop != STOP_EACH && !thread->needs_stat &&
           !thread->is_unwanted && !thread->round.cannot_stop && !reading->turn->request.attempt;
}

/* Its stat can say R already, if it has been woken since its call was read. */
static enum thread_state kind_of_sleep(const struct reading *reading)
{
    const struct thread *thread = reading->thread;
    if (reading->stat.state != 'R' || reading->call.number == NO_SYSTEM_CALL)
        return state_of(reading->stat.state);
    return thread->asleep.state == STATE_DISK && thread->asleep.call.pc == reading->call.pc
               ? STATE_DISK
               : STATE_SLEEPING;
}

static enum outcome read_sleeper(struct reading *reading)
{
    struct thread *thread = reading->thread;
    struct first_look *first = &reading->turn->first;
    bool in_transfer = restart_cuts_short(&reading->call);
    if (in_transfer)
        thread->transfer_rounds = TRANSFER_ROUNDS;
    else if (reading->was_waited_for && thread->transfer_rounds)
        thread->transfer_rounds--;
    /* It was not running in this wait, but at work on what the last one brought. */
    if (reading->was_waited_for && in_transfer && !restart_is_transfer(&reading->call))
        return leave_unread(reading, STATE_RUNNING, LABEL_RUNNING);

    bool may_stop = !is_last(reading) && (reading->reader->settings->stop == STOP_EACH ||
                                          reading->turn->request.needs_registers);
    if (may_stop || (first->state == STATE_UNKNOWN && !can_skip_stat(reading))) {
        if (!reading->stat.state && !read_stat(reading))
            return DONE;
        /* A stop of pmp's own making, as of a followed thread, is not the thread's state. */
        if (reading->stat.state == 't' && !is_last(reading) &&
            tracer_holds(reading->reader->tracer, thread->task.tid)) {
            tracer_poll(reading->reader->tracer);
            first->is_taken = first->state != STATE_UNKNOWN;
            return START_OVER;
        }
        if (first->state == STATE_UNKNOWN)
            first->state = kind_of_sleep(reading);
    }
    if (may_stop && reading->stat.state == 'R') {
        wait_a_moment(reading);
        return START_OVER;
    }
    if (may_stop && ask_policy(reading, reading->stat.state) == VERDICT_STOP)
        return prepare_stop(reading);
    if (copy_asleep(reading) == DONE)
        return DONE;
    return is_last(reading) ? keep_first_look(reading) : START_OVER;
}

/*
 * A freeze by cgroup v1 puts sleepers into state D, and a thaw takes them out, without running
 * them. It comes to a whole process, so one sleeper a round is enough to tell.
 */
static bool state_has_changed(struct reading *reading)
{
    struct thread *thread = reading->thread;
    struct thread_list *list = thread->list;
    bool was_in_d = thread->asleep.state == STATE_DISK;
    if (reading->reader->settings->only_stacks || (!was_in_d && list->freeze == FREEZE_NOT_SEEN))
        return false;
    bool is_in_d = read_stat(reading) && reading->stat.state == 'D';
    if (!was_in_d && list->freeze == FREEZE_UNKNOWN)
        list->freeze = is_in_d ? FREEZE_SEEN : FREEZE_NOT_SEEN;
    return is_in_d != was_in_d;
}

/* A thread that a stop took out of its sleep needs a CPU once more to go back. That is not its
 * work. */
static bool may_be_going_back(const struct reading *reading)
{
    const struct task_counters *woken = &reading->thread->woken;
    const struct task_counters *now = &reading->counters;
    return woken->valid && (now->switches - woken->switches <= 1 ||
                            (now->run_time && now->run_time - woken->run_time < WAY_BACK));
}

/* Until it is back in a run queue, a thread that pmp has just released shows its call like a
 * sleeper. */
static bool is_leaving_stop(struct reading *reading)
{
    const struct thread *thread = reading->thread;
    return !reading->call.running && reading->call.pc == thread->released_at.pc &&
           reading->call.sp == thread->released_at.sp && read_stat(reading) &&
           reading->stat.state == 'R';
}

/* Goes on from a thread's call, which has just been read, in the light of the first look. */
static enum outcome read_changed(struct reading *reading)
{
    const struct system_call *call = &reading->call;
    const struct first_look *first = &reading->turn->first;
    struct thread *thread = reading->thread;
    if (call->running && may_be_going_back(reading)) {
        reading->seemed_woken_by_pmp = true;
        if (wait_a_moment(reading))
            return START_OVER;
        /* It has had no CPU since, so it stands where it slept. */
        if (!first->is_taken && reading->counters.run_time && !reading->turn->request.attempt &&
            reading->counters.switches == thread->woken.switches) {
            add_capture(reading, CAPTURE_UNCHANGED, STATE_SLEEPING);
            return DONE;
        }
    }
    if (is_leaving_stop(reading))
        reading->call = (struct system_call){.running = true, .number = NO_SYSTEM_CALL};
    else
        thread->released_at.pc = 0;
    bool ran = call->running || (reading->seemed_woken_by_pmp && !may_be_going_back(reading));
    thread->woken.valid = false;
    if (!first->is_taken)
        take_first_look(reading, ran ? STATE_RUNNING : STATE_UNKNOWN);
    if (first->state != STATE_RUNNING &&
        (call->running || call->sp != first->call.sp || call->pc != first->call.pc))
        return wait_a_moment(reading) ? START_OVER : keep_first_look(reading);
    return call->running ? read_running(reading) : read_sleeper(reading);
}

static enum outcome read_once(struct reading *reading)
{
    const struct capture_settings *settings = reading->reader->settings;
    struct thread *thread = reading->thread;
    const struct system_call *call = &reading->call;
    int error = task_read_counters(&thread->task, &reading->counters);
    bool has_not_run = !error && settings->stop != STOP_EACH &&
                       task_counters_equal(&thread->asleep.counters, &reading->counters);
    /* Whether it has been woken since matters only to its state. */
    bool copies_running = settings->stop != STOP_NONE || reading->reader->perf;
    if (has_not_run && settings->only_stacks && copies_running) {
        add_capture(reading, CAPTURE_UNCHANGED, thread->asleep.state);
        return DONE;
    }

    bool is_dormant = has_not_run && settings->is_thrifty && thread->is_screened &&
                      thread->lively_until < reading->turn->round &&
                      (reading->turn->round + (uint64_t)thread->task.tid) % DORMANT_ROUNDS;
    if (is_dormant && reading->reader->has_free_cpus && thread->asleep.state == STATE_SLEEPING &&
        !state_has_changed(reading)) {
        add_capture(reading, CAPTURE_UNCHANGED, STATE_SLEEPING);
        return DONE;
    }

    /* Another thread can rename a sleeper. */
    if (thread->is_screened && settings->follow_names && reading->number == 1 && !is_dormant)
        thread->is_screened = task_is_named(&thread->task, thread->name);
    if (!thread->is_screened && !can_skip_stat(reading) && !screen(reading))
        return DONE;
    if (!error)
        error = task_read_call(&thread->task, &reading->call);
    if (!thread->is_screened && (error || call->number == NO_SYSTEM_CALL || !call->sp)) {
        thread->needs_stat = true;
        return START_OVER;
    }
    if (error || (!call->running && !call->sp)) {
        /* An exiting thread gives EPERM as well as ESRCH, or zeros for its registers. */
        if (!read_stat(reading))
            return DONE;
        if (error && error != -ESRCH && is_last(reading))
            live_process_abandon(thread->list->process, ACCESS_CALLS, error);
        return is_last(reading) ? DONE : START_OVER;
    }

    /* One that has been woken, and waits for a CPU, has the stack that it slept with. */
    if (has_not_run && (call->running ? copies_running
                                      : system_calls_equal(&thread->asleep.call, call) &&
                                            !state_has_changed(reading))) {
        struct capture *capture = add_capture(reading, CAPTURE_UNCHANGED,
                                              call->running ? STATE_RUNNING : thread->asleep.state);
        if (call->running && settings->queueing)
            capture->activity = ACTIVITY_QUEUED;
        return DONE;
    }
    thread->asleep.counters.valid = false;
    return read_changed(reading);
}

/* Unlike a wait for a CPU, this counts only what has blocked. */
static long own_sleeps(void)
{
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : 0;
}

void thread_reader_take_turn(struct thread_reader *reader, struct turn *turn)
{
    struct thread_list *list = turn->thread->list;
    struct reading reading = {.reader = reader, .turn = turn, .thread = turn->thread};
    if (turn->thread->is_gone || list->process->is_gone || list->process->process.space.needs_reset)
        return;
    for (enum outcome outcome = START_OVER; outcome == START_OVER;) {
        reading.number++;
        long sleeps = reader->notes_slow_reads ? own_sleeps() : 0;
        int64_t waited = reader->waited;
        reading.time = clock_now();
        reading.stat.state = 0;
        outcome = list->process->calls_hidden ? read_without_call(&reading) : read_once(&reading);
        if (reader->notes_slow_reads && reader->waited == waited &&
            clock_now() - reading.time > SLOW_READING && own_sleeps() != sleeps)
            list->slow_until = reading.time + SUSPICION;
    }
}
