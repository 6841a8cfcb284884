#include "sample/tracer.h"

#include "sample/restart.h"
#include "util/clock.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <libunwind-ptrace.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread that is on a CPU stops within this, and to sleep meanwhile would add a wake-up. */
#define SPIN_TIME (50 * MICROSECOND)
#define CHECK_INTERVAL (2 * MILLISECOND)
/* How long to wait for one that has gone into an uninterruptible sleep, and for one with no CPU. */
#define SLEEPER_PATIENCE (4 * MILLISECOND)
#define RUNNER_PATIENCE SECOND

static struct tracer *current;

static pid_t tid_of(const struct pending *pending)
{
    return pending->capture->thread->task.tid;
}

/* WNOWAIT: a stop that is consumed takes the thread's signal with it if pmp is then killed. */
static int peek(pid_t tid, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(P_PID, (id_t)tid, info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL);
}

/*
 * An exec waits for its killed threads to be reaped, under a lock that PTRACE_SEIZE waits for.
 * So this runs if a thread that is pending dies during a seize.
 */
static void reap_threads(int number)
{
    (void)number;
    int saved = errno;
    for (size_t i = 0; i < current->count; i++) {
        const struct pending *pending = &current->pending[i];
        siginfo_t info;
        if (tid_of(pending) != pending->capture->thread->process->pid &&
            peek(tid_of(pending), &info) == 0 && info.si_pid && info.si_code != CLD_TRAPPED)
            waitid(P_PID, (id_t)tid_of(pending), &info, WEXITED | WNOHANG | __WALL);
    }
    errno = saved;
}

static sigset_t child_signal(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return set;
}

void tracer_init(struct tracer *tracer, capture_list *done, struct cost *cost,
                 unsigned char *buffer)
{
    tracer->done = done;
    tracer->cost = cost;
    tracer->buffer = buffer;
    current = tracer;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap_threads, .sa_flags = SA_RESTART},
              NULL);
}

void tracer_enter(struct tracer *tracer)
{
    tracer->must_exit = false;
    priority_init(&tracer->priority);
    task_init(&tracer->self, procfs_open(O_PATH, "self/task"), gettid());
}

void tracer_leave(struct tracer *tracer)
{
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

/* All of this is the target's pause. Returns false if the thread has been killed. */
static bool serve(struct tracer *tracer, struct pending *pending, int status)
{
    struct capture *capture = pending->capture;
    pid_t tid = tid_of(pending);
    struct user_regs_struct stopped;
    struct iovec vector = {&stopped, sizeof(stopped)};
    /* The registers come only once the thread has left its CPU. Until then, a copy is free. */
    copy_ahead(capture, tracer->buffer);
    if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &vector) < 0) {
        copy_keep(capture);
        return false;
    }

    int signal = status & 0xff;
    bool delivering = status >> 8 != PTRACE_EVENT_STOP;
    capture->missed = vector.iov_len != sizeof(stopped); /* it has become a 32-bit program */
    if (!capture->missed) {
        struct task_call call;
        long result;
        cpu_stopped_call(&stopped, &call, &result);
        const struct task_call *seen = &capture->seen;
        bool just_began = seen->running || (seen->pc && !task_calls_equal(seen, &call));
        long mended = restart_mend(&capture->thread->task, &call, result, just_began);
        /* What a stop by job control did to the call is not pmp's to undo. */
        if (mended != result && (delivering || signal == SIGTRAP)) {
            cpu_set_call_result(&stopped, mended);
            ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &vector);
        }
        capture->call = call.number;
        capture->newborn = (call.number == SYS_clone || call.number == SYS_clone3) && result == 0;
        cpu_from_ptrace(&stopped, &capture->snapshot.registers);
        copy_stack(capture, tracer->buffer, pending->word_reader ? read_words : NULL,
                   pending->word_reader);
    }
    long detached = ptrace(PTRACE_DETACH, tid, NULL, (long)(delivering ? signal : 0));
    cost_add_pause(tracer->cost, clock_now() - pending->free_at);
    copy_keep(capture);
    return detached == 0;
}

static void finish(struct tracer *tracer, size_t index, bool released)
{
    struct pending *pending = &tracer->pending[index];
    if (!released)
        pending->capture->missed = tracer->must_exit = true;
    if (pending->word_reader)
        _UPT_destroy(pending->word_reader);
    VEC_PUSH(*tracer->done, pending->capture);
    *pending = tracer->pending[--tracer->count];
}

void tracer_poll(struct tracer *tracer)
{
    for (size_t i = tracer->count; i-- > 0;) {
        struct pending *pending = &tracer->pending[i];
        pid_t pid = pending->capture->thread->process->pid;
        int64_t now = clock_now();
        siginfo_t info;
        if (peek(tid_of(pending), &info) < 0) {
            /* It has been reaped; or it called exec, and now stops under the main thread's id. */
            finish(tracer, i, false);
        } else if (info.si_code == CLD_TRAPPED) {
            finish(tracer, i, serve(tracer, pending, info.si_status));
        } else if (info.si_pid) {
            /* A main thread's status is its parent's to collect, and that may be pmp. */
            if (tid_of(pending) != pid)
                waitid(P_PID, (id_t)info.si_pid, &info, WEXITED | WNOHANG | __WALL);
            finish(tracer, i, false);
        } else {
            pending->free_at = now;
        }
    }
}

static int seize(const struct tracer *tracer, pid_t tid)
{
    sigset_t child = child_signal();
    if (tracer->count)
        pthread_sigmask(SIG_UNBLOCK, &child, NULL);
    int error = ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0 ? -errno : 0;
    if (tracer->count)
        pthread_sigmask(SIG_BLOCK, &child, NULL);
    return error;
}

void tracer_ask(struct tracer *tracer, struct capture *capture)
{
    pid_t tid = capture->thread->task.tid;
    bool by_words = capture->thread->process->space.memory.way == MEMORY_REFUSED;
    struct pending pending = {.capture = capture,
                              .word_reader = by_words ? _UPT_create(tid) : NULL};
    capture->refusal = seize(tracer, tid);
    pending.asked_at = pending.free_at = clock_now();
    tracer->pending[tracer->count++] = pending;
    if (capture->refusal) {
        finish(tracer, tracer->count - 1, true);
        return;
    }
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);

    /* With others pending, the CPUs are busy, and this one will not be quick either. */
    bool alone = tracer->count == 1;
    do
        tracer_poll(tracer);
    while (alone && tracer->count && clock_now() - pending.asked_at < SPIN_TIME);
}

static bool is_hopeless(struct pending *pending, int64_t now)
{
    struct task_stat stat;
    if (task_read_stat(&pending->capture->thread->task, &stat) == 0 &&
        (stat.state == 'R' || stat.state == 't')) {
        pending->asleep_since = 0;
        return stat.state == 'R' && now - pending->asked_at > RUNNER_PATIENCE;
    }
    if (!pending->asleep_since)
        pending->asleep_since = now;
    return now - pending->asleep_since >= SLEEPER_PATIENCE;
}

/* Sleeps until some thread stops. It has stood still since pmp was woken, not since pmp ran. */
static void await_stop(struct tracer *tracer)
{
    struct task_mark before, after;
    sigset_t child = child_signal();
    struct timespec timeout = clock_span(CHECK_INTERVAL);
    task_read_mark(&tracer->self, &before);
    sigtimedwait(&child, NULL, &timeout);
    int64_t now = clock_now();
    if (task_read_mark(&tracer->self, &after) || tracer->self.mark_from_status)
        return;
    int64_t woken = now - (int64_t)(after.wait_time - before.wait_time);
    for (size_t i = 0; i < tracer->count; i++)
        tracer->pending[i].free_at = MAX(tracer->pending[i].free_at, woken);
}

void tracer_drain(struct tracer *tracer)
{
    int64_t next_check = clock_now() + CHECK_INTERVAL;
    for (tracer_poll(tracer); tracer->count; tracer_poll(tracer)) {
        int64_t now = clock_now();
        if (now < next_check) {
            await_stop(tracer);
            continue;
        }
        next_check = now + CHECK_INTERVAL;
        /* Those given up on park if they wake, so they are all given up on at once, and last. */
        bool all_hopeless = true;
        for (size_t i = 0; i < tracer->count && all_hopeless; i++)
            all_hopeless = is_hopeless(&tracer->pending[i], now);
        while (all_hopeless && tracer->count)
            finish(tracer, 0, false);
    }
}
