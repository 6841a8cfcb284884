#include "sample/round.h"

#include "sample/kernel.h"
#include "sample/restart.h"
#include "sample/waits.h"
#include "util/clock.h"
#include "util/message.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

static void explain_refused_stop(struct round *round, struct thread *thread, int error)
{
    struct process *process = thread->process;
    if (process->stop_refused)
        return;
    process->stop_refused = true;
    if (process->calls_hidden || process->space.memory.way == MEMORY_REFUSED) {
        process_abandon(process, ACCESS_TRACE, error);
    } else if (!round->warned_of_refusal) {
        round->warned_of_refusal = true;
        AUTO_FREE char *why = access_explain(process->pid, ACCESS_TRACE, error);
        message_warn("the running threads of process %d count as [running]: %s", process->pid, why);
    }
}

/* The thread did not stop. It has exited, is stuck, is somebody else's, or may not be traced. */
static void settle_without_stop(struct round *round, struct capture *capture)
{
    struct thread *thread = capture->thread;
    struct process *process = thread->process;
    struct task_status status;
    struct task_stat stat;
    bool alive = task_read_status(&thread->task, &status) == 0 &&
                 task_read_stat(&thread->task, &stat) == 0 && !stat.exiting;

    /* Another pmp holds a thread for microseconds, and may have let go already. */
    bool patient = capture->refusal && thread->attempts < MOST_ATTEMPTS - 2 &&
                   !process->warned_of_tracer && !process->stop_refused;
    if (alive && patient) {
        clock_sleep(100 * MICROSECOND << thread->attempts);
    } else if (alive && capture->refusal && status.tracer && status.tracer != gettid()) {
        process->tracer = status.tracer;
        process->traced_tid = thread->task.tid;
    } else if (alive && capture->refusal && capture->refusal != -ESRCH && !process->is_traceable) {
        explain_refused_stop(round, thread, capture->refusal);
    }
    process->is_traceable |= alive && status.tracer;
    thread->cannot_stop = !patient;
    VEC_PUSH(round->queue, thread);
    thread->attempts++;
}

/* Only the main thread outlives an exec, so later threads of a round need no check. */
static bool has_called_exec(struct thread *thread)
{
    struct process *process = thread->process;
    bool due = !process->exec_checked || thread->task.tid == process->pid;
    process->exec_checked = true;
    return due && memory_replaced(&process->space.memory);
}

/* Whether each library in the walk either cannot be unloaded, or was seen in place with the copy.
 */
static bool libraries_are_sure(struct space *space, const struct capture *capture,
                               const struct walk *walk)
{
    bool sure = true;
    for (size_t i = walk->frames.count; i-- > 0;) {
        struct code *code = walk->frames.items[i].code;
        capture->thread->process->needs_refresh |= !code->module || !code->module->image;
        if (!code->pinned && code->module && code->resolved > capture->checked.resolved) {
            space_try_to_pin(space, code, walk->end == WALK_ROOT && i + 1 == walk->frames.count);
            sure = sure && code->pinned;
        }
    }
    return sure;
}

/* Reads the map again, once a round while that finds nothing new. Returns whether code changed. */
static bool refresh_map(struct process *process)
{
    unsigned before = process->space.generation;
    if (!process->refreshed && space_refresh(&process->space) == -ESRCH)
        process_reset(process);
    process->refreshed = process->space.generation == before;
    return !process->refreshed;
}

static uint64_t digest_of(const struct walk *walk)
{
    uint64_t digest = walk->last_sp;
    VEC_FOR (frame, walk->frames)
        digest = (digest ^ frame->pc) * 0x100000001b3 + (digest >> 40);
    return digest;
}

/*
 * A stop makes a thread run twice: to stop, and to go back to sleep. If it has done no more than
 * that, the registers from the stop still hold.
 */
static void recall_registers(struct round *round, struct capture *capture)
{
    struct thread *thread = capture->thread;
    struct stack_copy snapshot = capture->snapshot;
    if (capture->mark.switches - thread->settled_switches > 2 ||
        thread->settled.value[CPU_SP] != capture->seen.sp ||
        thread->settled.value[CPU_PC] != capture->seen.pc)
        return;
    for (size_t i = KEPT_FP; i < CPU_KEPT; i++)
        register_set(&snapshot.registers, cpu_kept[i], thread->settled.value[cpu_kept[i]]);
    walk_stack(&round->walk, &round->rules, &thread->process->space, &snapshot);
    if (digest_of(&round->walk) != thread->settled_digest)
        walk_stack(&round->walk, &round->rules, &thread->process->space, &capture->snapshot);
}

static bool may_stop_in_doubt(const struct round *round, const struct capture *capture)
{
    const struct thread *thread = capture->thread;
    struct task_status status;
    if (round->settings->stop == STOP_NONE || thread->wants_stop || thread->cannot_stop ||
        task_read_status(&thread->task, &status) || status.tracer)
        return false;
    return status.state == 'T' ||
           (status.state == 'S' && restart_is_unseen(&capture->seen) && !status.seccomp);
}

/* After anybody's stop, a timed wait goes on as restart_syscall. */
static long original_call(struct round *round, const struct capture *capture)
{
    struct thread *thread = capture->thread;
    const uint64_t *registers = capture->snapshot.registers.value;
    if (capture->call == NO_SYSTEM_CALL)
        return NO_SYSTEM_CALL;
    if (capture->call != SYS_restart_syscall) {
        thread->last_call_sp = registers[CPU_SP];
        thread->last_call_pc = registers[CPU_PC];
        return thread->last_call = capture->call;
    }
    if (thread->last_call_sp == registers[CPU_SP] && thread->last_call_pc == registers[CPU_PC])
        return thread->last_call;
    if (!round->walk.frames.count)
        return LEDGER_UNKNOWN_CALL;

    struct code_window code;
    code_window_read(&code,
                     &(struct flow_place){&thread->process->space, round->walk.frames.items[0].code,
                                          registers[CPU_PC], true});
    struct system_call spelled = {.number = cpu_call_number(&code)};
    return restart_is_unseen(&spelled) ? spelled.number : LEDGER_UNKNOWN_CALL;
}

static void count(struct round *round, struct capture *capture)
{
    struct thread *thread = capture->thread;
    bool truncated = round->walk.end != WALK_ROOT;
    uint32_t node = ledger_stack(&round->ledger, &thread->process->space, &round->walk);
    if (capture->kernel)
        node = kernel_add_frames(&round->ledger, capture, node);
    long call = original_call(round, capture);
    uint32_t wait = round->settings->waits
                        ? waits_identify(&round->ledger, capture, &round->walk, call)
                        : NO_WAIT;
    uint32_t tally = ledger_tally(&round->ledger, thread, capture->state, call, wait, node);
    ledger_count(&round->ledger, thread, tally, capture->source, truncated);
    thread->now.owners = capture->owners;

    if (capture->source == SOURCE_STOPPED && thread->wants_stop) {
        thread->settled = capture->snapshot.registers;
        thread->settled_digest = digest_of(&round->walk);
    }
    /* A stack that was cut short by a passing trouble deserves a new try next round. */
    bool passing =
        round->walk.end == WALK_UNMAPPED || (truncated && thread->attempts >= MOST_ATTEMPTS);
    if (capture->source == SOURCE_ASLEEP && capture->state != STATE_RUNNING && !passing) {
        thread->rest.mark = capture->mark;
        thread->rest.call = capture->seen;
        thread->rest.tally = tally;
        thread->rest.truncated = truncated;
    }
}

/* Steps 4 and 5 are here and in the ledger. Returns false if the map proved out of date. */
static bool walk_capture(struct round *round, struct capture *capture)
{
    struct process *process = capture->thread->process;
    struct walk *walk = &round->walk;
    if (capture->generation != process->space.generation)
        return false;
    walk_stack(walk, &round->rules, &process->space, &capture->snapshot);
    if (capture->newborn && walk->frames.count == 1) /* its stack is still empty */
        walk->end = WALK_ROOT;
    if (walk->end == WALK_IN_DOUBT && capture->source == SOURCE_ASLEEP)
        recall_registers(round, capture);
    if (has_called_exec(capture->thread) || capture->checked.changed) {
        /* This walk opens the new libraries, so that the next copy can be checked against them. */
        if (process_reset(process))
            walk_stack(walk, &round->rules, &process->space, &capture->snapshot);
        return false;
    }
    if (!libraries_are_sure(&process->space, capture, walk))
        return false;
    if (walk->end == WALK_ROOT || (walk->end != WALK_UNMAPPED && !walk->missed) ||
        process->refreshed)
        return true;
    if (refresh_map(process))
        return false;
    /* The frames pointed into the old map. */
    return walk_capture(round, capture);
}

void settle(struct round *round, struct capture *capture)
{
    struct thread *thread = capture->thread;
    if (capture->refusal || capture->missed) {
        settle_without_stop(round, capture);
        return;
    }
    thread->process->is_traceable |= capture->source == SOURCE_STOPPED;
    if (!walk_capture(round, capture)) {
        if (!round_retry(round, thread)) {
            round->walk.frames.count = 0;
            round->walk.end = WALK_LOST;
            count(round, capture);
        }
        return;
    }
    if (copy_learn(capture, &round->walk) && round_retry(round, thread)) {
        copy_buffer_prepare(round->buffer, thread);
        return;
    }
    if (round->walk.end == WALK_IN_DOUBT && capture->source == SOURCE_ASLEEP &&
        may_stop_in_doubt(round, capture) && round_retry(round, thread)) {
        thread->wants_stop = true;
        return;
    }
    count(round, capture);
}
