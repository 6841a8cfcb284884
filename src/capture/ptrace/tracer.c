#include "capture/ptrace/tracer.h"

#include "capture/ptrace/stopped.h"
#include "capture/syscall_restart.h"
#include "util/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread that is on a CPU stops within this, and to sleep meanwhile would add a wake-up. */
#define SPIN_TIME (50 * MICROSECOND)
#define CHECK_INTERVAL (2 * MILLISECOND)
/* How long a round waits for one that went into an uninterruptible sleep, or that has no CPU. */
#define SLEEPER_PATIENCE (4 * MILLISECOND)
#define RUNNER_PATIENCE SECOND
/*
 * How long a straggler is kept: in general; if it is the main thread of several, as signals that
 * the process ignores do harm while that is traced; and past the end of the run. A thread that
 * outlasts these in state D can be left with one EINTR, and a restarted connect that times out
 * afterwards says EALREADY.
 */
#define STRAGGLER_PATIENCE (10 * SECOND)
#define MAIN_STRAGGLER_PATIENCE (250 * MILLISECOND)
#define LAST_PATIENCE (500 * MILLISECOND)
enum { MOST_STRAGGLERS = 64 };

/* The statuses of a stop that pmp asked for, and of one at a followed call's entry or exit. */
enum { ASKED_STOP = PTRACE_EVENT_STOP << 8 | SIGTRAP, CALL_STOP = SIGTRAP | 0x80 };

/* WNOWAIT: a stop that is consumed takes the thread's signal with it if pmp is then killed. */
#define PEEK (WEXITED | WSTOPPED | WNOHANG | WNOWAIT)

/* Where only waitpid sees the thread, its news has to be taken, and is kept here. */
static int take_news(struct pending *pending, siginfo_t *info)
{
    int status;
    pid_t found = pending->taken_stop || pending->reaped
                      ? 0
                      : waitpid(pending->tid, &status, WNOHANG | __WALL);
    if (found > 0 && WIFSTOPPED(status))
        pending->taken_stop = status >> 8;
    pending->reaped |= found > 0 && !WIFSTOPPED(status);
    if (pending->taken_stop || pending->reaped) {
        info->si_pid = pending->tid;
        info->si_code = pending->reaped ? CLD_KILLED : CLD_TRAPPED;
        info->si_status = pending->taken_stop;
    }
    return found < 0 ? -1 : 0;
}

static int peek(const struct tracer *tracer, struct pending *pending, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return tracer->all_threads || pending->tid == pending->pid
               ? waitid(P_PID, (id_t)pending->tid, info, PEEK | tracer->all_threads)
               : take_news(pending, info);
}

/* A main thread's status is its parent's to collect, and that may be pmp. */
static void reap_if_dead(const struct tracer *tracer, struct pending *pending)
{
    siginfo_t info;
    if (pending->tid != pending->pid && peek(tracer, pending, &info) == 0 && info.si_pid &&
        info.si_code != CLD_TRAPPED && !pending->reaped)
        pending->reaped = waitpid(pending->tid, NULL, WNOHANG | __WALL) > 0;
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

/* A signal handler takes no argument, so seize() leaves the tracer here while it runs. */
static _Thread_local struct tracer *volatile seizing;

static void reap_threads(int number)
{
    (void)number;
    int saved = errno;
    for (size_t i = 0; seizing && i < seizing->count; i++)
        reap_if_dead(seizing, &seizing->pending[i]);
    errno = saved;
}

/*
 * Returns 0 or a negative errno. An exec waits for its killed threads to be reaped, under a lock
 * that PTRACE_SEIZE waits for. So if other threads are pending, their deaths are handled meanwhile.
 */
static int seize(struct tracer *tracer, pid_t tid)
{
    sigset_t child = child_signal();
    seizing = tracer;
    if (tracer->count)
        pthread_sigmask(SIG_UNBLOCK, &child, NULL);
    int refusal = ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0 ? -errno : 0;
    if (tracer->count)
        pthread_sigmask(SIG_BLOCK, &child, NULL);
    seizing = NULL;
    return refusal;
}

void tracer_init(struct tracer *tracer, struct pauses *pauses)
{
    tracer->pauses = pauses;
    tracer->buffer = stack_buffer_create();
    bool is_refused =
        waitid(P_PID, (id_t)getpid(), &(siginfo_t){0}, PEEK | __WALL) < 0 && errno == EINVAL;
    tracer->all_threads = is_refused ? 0 : __WALL;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_threads, .sa_flags = SA_RESTART},
              NULL);
}

void tracer_deinit(struct tracer *tracer)
{
    stack_buffer_destroy(tracer->buffer);
    free(tracer->done.items);
}

void tracer_enter(struct tracer *tracer)
{
    sigset_t child = child_signal();
    tracer->must_exit = false;
    tracer->child_signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    priority_init(&tracer->priority);
    task_init(&tracer->self, procfs_open(O_PATH, "self/task"), own_thread_id());
}

void tracer_leave(struct tracer *tracer)
{
    int64_t until = clock_now() + LAST_PATIENCE;
    while (tracer->count && !tracer->must_exit && clock_now() < until)
        tracer_sleep(tracer, until, -1);
    tracer->count = 0;
    close_descriptor(&tracer->child_signals);
    task_close(&tracer->self);
    close_descriptor(&tracer->self.directory);
}

static ssize_t read_words(void *arg, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    for (unw_word_t word; done + sizeof(word) <= size; done += sizeof(word)) {
        if (_UPT_access_mem(NULL, address + done, &word, 0, arg) < 0)
            break;
        memcpy((char *)buffer + done, &word, sizeof(word));
    }
    return (ssize_t)done;
}

static struct stack_copier copier_for(const struct tracer *tracer, const struct pending *pending)
{
    struct stack_copier copier = turn_copier(&pending->turn, tracer->buffer);
    if (pending->word_reader) {
        copier.read = read_words;
        copier.arg = pending->word_reader;
    }
    return copier;
}

/* Undoes what the stop did to the thread's call. Returns how it is to be followed from here. */
static enum following mend(struct pending *pending, const struct stopped *stopped, int status)
{
    if (status == CALL_STOP && pending->following == FOLLOW_TO_RESTART) {
        stopped_call_anew(stopped, pending->resumed_call);
        return FOLLOW_TO_EXIT;
    }
    /* What job control did is not pmp's to undo. */
    bool may_mend = status == ASKED_STOP || status >> 8 != PTRACE_EVENT_STOP;
    const struct system_call *seen = &pending->seen, *call = &stopped->call;
    bool just_began = seen->running || (seen->pc && !system_calls_equal(seen, call));
    long result =
        may_mend ? restart_mend(pending->tid, call, stopped->result, just_began) : stopped->result;
    enum following following =
        status == CALL_STOP ? restart_follow(pending->following, &result) : FOLLOW_NONE;
    enum mending mending = result == stopped->result ? NOT_MENDED : stopped_mend(stopped, result);
    if (status != ASKED_STOP || mending == NOT_MENDED)
        return following;
    pending->resumed_call = call->number;
    return mending == MENDED_AT_ENTRY ? FOLLOW_TO_RESTART : restart_begin_following(call);
}

static void copy_stopped(const struct tracer *tracer, struct pending *pending,
                         const struct stopped *stopped)
{
    const struct system_call *call = &stopped->call;
    struct captured_stack *stack = pending->turn.capture->stack;
    struct stack_copier copier = copier_for(tracer, pending);
    pending->turn.missed = false;
    stack->call = call->number;
    stack->is_newborn = restart_is_birth(call, stopped->result);
    struct thread *thread = pending->turn.thread;
    bool was_blocked = restart_was_blocked(call, stopped->result);
    thread->was_cut |= restart_was_cut(call, stopped->result);
    thread->released_at.sp = was_blocked ? 0 : call->sp;
    thread->released_at.pc = was_blocked ? 0 : call->pc;
    if (!was_blocked || task_read_counters(&thread->task, &thread->woken))
        thread->woken.valid = false;
    cpu_from_ptrace(&stopped->registers, &stack->copy.registers);
    if (call->pc ==
        stack->seen.pc) /* a sleeper keeps its PC, even where the stop has put that back */
        register_set(&stack->copy.registers, CPU_PC, call->pc);
    turn_tell_queueing(&pending->turn, clock_now());
    turn_copy_stack(&pending->turn, &copier);
}

static long release(const struct pending *pending, int signal)
{
    if (!pending->following)
        return ptrace(PTRACE_DETACH, pending->tid, NULL, (long)signal);
    /* Without this option, the death of pmp would turn such a stop into a fatal SIGTRAP. */
    ptrace(PTRACE_SETOPTIONS, pending->tid, NULL, (long)PTRACE_O_TRACESYSGOOD);
    return ptrace(PTRACE_SYSCALL, pending->tid, NULL, NULL);
}

/* All of this is the target's pause. Returns false if the thread has been killed. */
static bool serve(struct tracer *tracer, struct pending *pending, int status)
{
    int signal = status >> 8 != PTRACE_EVENT_STOP && status != CALL_STOP ? status & 0xff : 0;
    /* The registers come only once the thread has left its CPU. Until then, a copy is free. */
    if (pending->turn.capture && !pending->word_reader) {
        struct stack_copier copier = copier_for(tracer, pending);
        stack_copier_read_ahead(&copier, pending->turn.capture->stack);
    }

    struct stopped stopped = {
        .tid = pending->tid, .is_at_call = status == CALL_STOP, .signal = signal};
    bool is_read = stopped_read(&stopped);
    pending->following = is_read ? mend(pending, &stopped, status) : FOLLOW_NONE;
    if (is_read && pending->turn.capture)
        copy_stopped(tracer, pending, &stopped);
    long detached = release(pending, signal);
    pauses_add(tracer->pauses, clock_now() - pending->free_at);
    if (pending->turn.capture)
        turn_keep_stack(&pending->turn);
    return detached == 0;
}

/* The round stops waiting for this thread. If it is still attached, it is now a straggler. */
static void hand_back(struct tracer *tracer, struct pending *pending)
{
    if (!pending->turn.capture)
        return;
    if (pending->word_reader)
        _UPT_destroy(pending->word_reader);
    VEC_PUSH(tracer->done, pending->turn);
    pending->turn.capture = NULL;
    pending->word_reader = NULL;
    tracer->awaited--;
}

static void finish(struct tracer *tracer, struct pending *pending, bool released)
{
    tracer->must_exit |= !released;
    hand_back(tracer, pending);
    *pending = tracer->pending[--tracer->count];
}

/* Returns false if the thread has no news. */
static bool poll_one(struct tracer *tracer, struct pending *pending)
{
    siginfo_t info;
    if (pending->reaped || peek(tracer, pending, &info) < 0) {
        /* It has been reaped; or it called exec, and now stops under the main thread's id. */
        finish(tracer, pending, pending->reaped);
    } else if (info.si_code == CLD_TRAPPED) {
        pending->taken_stop = 0;
        bool released = serve(tracer, pending, info.si_status);
        if (released && pending->following) {
            pending->free_at = clock_now();
            hand_back(tracer, pending);
        } else {
            finish(tracer, pending, released);
        }
    } else if (info.si_pid) {
        reap_if_dead(tracer, pending);
        finish(tracer, pending, pending->reaped);
    } else {
        return false;
    }
    return true;
}

static struct pending *find_pending(struct tracer *tracer, pid_t tid)
{
    for (struct pending *p = tracer->pending; p < tracer->pending + tracer->count; p++)
        if (p->tid == tid)
            return p;
    return NULL;
}

/*
 * One call for each thread that has news, in place of one for each that is pending. Returns a time
 * at which no other had any; or 0 if that cannot be told, as when pmp's own command has ended.
 */
static int64_t poll_all_at_once(struct tracer *tracer)
{
    while (tracer->count > 1 && tracer->all_threads) {
        int64_t now = clock_now();
        siginfo_t info = {0};
        if (waitid(P_ALL, 0, &info, PEEK | tracer->all_threads) < 0)
            break;
        if (!info.si_pid)
            return now;
        struct pending *pending = find_pending(tracer, info.si_pid);
        if (!pending || !poll_one(tracer, pending))
            break;
    }
    return 0;
}

void tracer_poll(struct tracer *tracer)
{
    if (!tracer->count)
        return;
    int64_t silent_at = poll_all_at_once(tracer);
    for (size_t i = tracer->count; i-- > 0;) {
        struct pending *pending = &tracer->pending[i];
        int64_t now = silent_at ? silent_at : clock_now();
        if ((pending->reaped || !silent_at) && poll_one(tracer, pending))
            continue;
        pending->free_at = now;
        bool harms_others =
            pending->tid == pending->pid && !(pending->following && pending->is_alone);
        int64_t patience = harms_others ? MAIN_STRAGGLER_PATIENCE : STRAGGLER_PATIENCE;
        tracer->must_exit |= !pending->turn.capture && now - pending->asked_at > patience;
    }
    tracer->must_exit |= tracer->count - tracer->awaited > MOST_STRAGGLERS;
}

bool tracer_holds(const struct tracer *tracer, pid_t tid)
{
    for (size_t i = 0; i < tracer->count; i++)
        if (tracer->pending[i].tid == tid)
            return true;
    return false;
}

void tracer_ask(struct tracer *tracer, const struct turn *turn)
{
    const struct target *target = &turn->thread->list->process->live.target;
    pid_t tid = turn->thread->task.tid;
    struct pending *pending = find_pending(tracer, tid);
    bool straggler = pending != NULL;
    if (!straggler)
        pending = &tracer->pending[tracer->count];

    void *word_reader = target->can_read_memory ? NULL : _UPT_create(tid);
    int refusal = straggler ? 0 : seize(tracer, tid);
    int64_t now = clock_now();
    *pending = (struct pending){.pid = target->pid,
                                .tid = tid,
                                .seen = straggler ? pending->seen : turn->capture->stack->seen,
                                .following = straggler ? pending->following : FOLLOW_NONE,
                                .resumed_call = straggler ? pending->resumed_call : 0,
                                .taken_stop = straggler ? pending->taken_stop : 0,
                                .is_alone = turn->thread->list->threads.count == 1,
                                .turn = *turn,
                                .word_reader = word_reader,
                                .asked_at = now,
                                .free_at = now};
    if (!tracer->awaited)
        tracer->next_check = now + CHECK_INTERVAL;
    pending->turn.missed = true;
    pending->turn.refusal = refusal;
    tracer->count += !straggler;
    tracer->awaited++;
    if (refusal) {
        finish(tracer, pending, true);
        return;
    }
    if (!pending->following)
        ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);

    /* With others pending, the CPUs are busy, and this one will not be quick either. */
    bool alone = tracer->awaited == 1;
    do
        tracer_poll(tracer);
    while (alone && tracer->awaited && clock_now() - now < SPIN_TIME);
}

void tracer_sleep(struct tracer *tracer, int64_t until, int fd)
{
    struct pollfd events[] = {{.fd = tracer->count ? tracer->child_signals : -1, .events = POLLIN},
                              {.fd = fd, .events = POLLIN}};
    int64_t left = MAX(until - clock_now(), 0);
    struct timespec timeout = clock_span(tracer->count ? MIN(left, 50 * MILLISECOND) : left);
    struct task_counters before = {0}, after;
    if (tracer->count) {
        priority_raise(&tracer->priority, true);
        task_read_counters(&tracer->self, &before);
    }
    ppoll(events, COUNT_OF(events), &timeout, NULL);
    if (!tracer->count)
        return;

    /* A thread that has stopped has stood still since pmp was woken, not since pmp got to run. */
    int64_t woken = clock_now();
    struct signalfd_siginfo unused;
    bool exact = (!events[0].revents || read(tracer->child_signals, &unused, sizeof(unused)) > 0) &&
                 task_read_counters(&tracer->self, &after) == 0 &&
                 !tracer->self.counters_from_status;
    for (size_t i = 0; exact && i < tracer->count; i++)
        tracer->pending[i].free_at =
            MAX(tracer->pending[i].free_at, woken - (int64_t)(after.wait_time - before.wait_time));
    tracer_poll(tracer);
}

static bool is_hopeless(struct pending *pending, int64_t now)
{
    struct task_stat stat;
    if (task_read_stat(&pending->turn.thread->task, &stat) == 0 &&
        (stat.state == 'R' || stat.state == 't')) {
        pending->asleep_since = 0;
        return now - pending->asked_at > RUNNER_PATIENCE;
    }
    if (!pending->asleep_since)
        pending->asleep_since = now;
    return now - pending->asleep_since >= SLEEPER_PATIENCE;
}

/* The oldest is the one that holds up the oldest round. */
static void give_up_on_hopeless(struct tracer *tracer, int64_t now)
{
    while (tracer->awaited) {
        struct pending *oldest = NULL;
        for (struct pending *p = tracer->pending; p < tracer->pending + tracer->count; p++)
            if (p->turn.capture && (!oldest || p->asked_at < oldest->asked_at))
                oldest = p;
        if (!oldest || !is_hopeless(oldest, now))
            return;
        hand_back(tracer, oldest);
    }
}

void tracer_wait(struct tracer *tracer, int64_t until)
{
    for (int64_t now; !tracer->done.count && (now = clock_now()) < until;) {
        if (now >= tracer->next_check) {
            tracer->next_check = now + CHECK_INTERVAL;
            give_up_on_hopeless(tracer, now);
        } else {
            tracer_sleep(tracer, MIN(until, tracer->next_check), -1);
        }
    }
}

void tracer_note_round(struct tracer *tracer)
{
    struct task_counters own = {0};
    if (tracer->priority.may_raise)
        task_read_counters(&tracer->self, &own);
    priority_note_round(&tracer->priority, own.wait_time);
}

void tracer_count_open_pauses(const struct tracer *tracer)
{
    for (size_t i = 0; i < tracer->count; i++) {
        struct task_status status;
        if (pid_read_status(tracer->pending[i].tid, &status) == 0 && status.state == 't')
            pauses_add(tracer->pauses, clock_now() - tracer->pending[i].free_at);
    }
}
