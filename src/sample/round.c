#include "sample/round.h"

#include "sample/holders.h"
#include "util/clock.h"

#include <stdlib.h>

/* While stops are pending, copies pile up. Past this, the round waits for those stops. */
enum { MOST_CAPTURED_BYTES = 8 << 20 };

bool round_init(struct round *round, const struct sample_settings *settings,
                struct catalog *catalog)
{
    round->settings = settings;
    round->buffer = copy_buffer_create();
    ledger_init(&round->ledger, settings);
    rules_init(&round->rules);
    tracer_init(&round->tracer, &round->captures, &round->ledger.cost, round->buffer);
    return roster_init(&round->roster, settings, catalog);
}

void round_deinit(struct round *round)
{
    roster_deinit(&round->roster);
    ledger_deinit(&round->ledger);
    rules_deinit(&round->rules);
    copy_buffer_destroy(round->buffer);
    free(round->walk.frames.items);
    free(round->queue.items);
    free(round->captures.items);
}

bool round_retry(struct round *round, struct thread *thread)
{
    if (++thread->attempts >= MOST_ATTEMPTS)
        return false;
    VEC_PUSH(round->queue, thread);
    return true;
}

void round_count_unread(struct round *round, struct thread *thread, enum thread_state state,
                        const char *label)
{
    struct ledger *ledger = &round->ledger;
    uint32_t tally =
        ledger_tally(ledger, thread, state, NO_SYSTEM_CALL, NO_WAIT, ledger_label(ledger, label));
    ledger_count(ledger, thread, tally, SOURCE_UNREAD, strcmp(label, LABEL_TRUNCATED) == 0);
}

static void enqueue(struct round *round, struct process *process)
{
    const pid_list *tids = &round->settings->tids;
    VEC_FOR (entry, process->threads) {
        struct thread *thread = entry->thread;
        if (thread->queued_in == round->number)
            continue;
        thread->queued_in = round->number;
        thread->attempts = 0;
        thread->wants_stop = thread->cannot_stop = thread->watched = thread->has_moved_on = false;
        /* Even a thread that is not wanted must be looked at some time, to learn of its death. */
        thread->unwanted = tids->count && !pid_list_has(tids, thread->task.tid);
        VEC_PUSH(round->queue, thread);
    }
}

static void begin(struct round *round)
{
    round->open = true;
    round->number++;
    round->began = clock_now();
    round->began_by_wall = clock_wall();
    round->watching = 0;
    round->next = round->queue.count = 0;
    round->samples_before = round->ledger.cost.samples;
    roster_update(&round->roster);
    VEC_FOR (entry, round->roster.processes) {
        if (round->number > 1)
            process_check_tracer(entry->process);
        if (process_begin_round(entry->process)) {
            if (round->settings->waits && entry->process->watch.round++ == 0)
                holders_scout(entry->process);
            enqueue(round, entry->process);
        }
    }
}

/* A birth and a death leave the number of threads as it was, so a death calls for a listing. */
static void enqueue_latecomers(struct round *round)
{
    VEC_FOR (entry, round->roster.processes) {
        struct process *process = entry->process;
        if (process->saw_death && !process->listed && process_list_threads(process))
            enqueue(round, process);
    }
}

static void settle_all(struct round *round)
{
    VEC_FOR (capture, round->captures) {
        settle(round, *capture);
        capture_destroy(*capture);
    }
    round->captures.count = round->captured_bytes = 0;
}

static bool may_look_at_next(const struct round *round)
{
    const struct tracer *tracer = &round->tracer;
    if (round->next == round->queue.count || tracer->must_exit)
        return false;
    if (!tracer->awaited)
        return true;
    /* Where reads have been seen to block, the threads of other processes must not wait on them. */
    const struct process *process = round->queue.items[round->next]->process;
    bool may_block = process != round->queue.items[round->next - 1]->process &&
                     clock_now() < process->slow_until;
    return !may_block && tracer->count < TRACER_MOST_PENDING &&
           round->captured_bytes < MOST_CAPTURED_BYTES;
}

/* Returns false if the tracing thread must exit first. */
static bool work_off_queue(struct round *round)
{
    struct tracer *tracer = &round->tracer;
    for (settle_all(round); round->next < round->queue.count || tracer->awaited;) {
        if (may_look_at_next(round)) {
            struct thread *thread = round->queue.items[round->next++];
            look_at(round, thread);
            if (round->is_last)
                task_close(&thread->task);
            tracer_poll(tracer);
        } else {
            tracer_drain(tracer);
        }
        /* A walk can open files and take milliseconds, so nobody may be waiting on it. */
        if (!tracer->awaited && tracer->must_exit)
            return false;
        if (!tracer->awaited) {
            priority_raise(&tracer->priority, false);
            settle_all(round);
        }
    }
    return true;
}

void round_abandon(struct round *round)
{
    struct ledger *ledger = &round->ledger;
    VEC_FOR (thread, ledger->held_back)
        ledger_enter(ledger, *thread, (*thread)->now.tally);
    if (ledger->cost.samples > round->samples_before)
        ledger_end_round(ledger, round->began_by_wall);
}

static void note_program(struct round *round, struct process *principal)
{
    ledger_note_program(&round->ledger, &principal->space);
    VEC_FOR (entry, round->roster.processes)
        if (strcmp(entry->process->name, principal->name) != 0)
            round->ledger.strangers_samples += entry->process->threads.count;
}

bool round_run(struct round *round)
{
    if (!round->open)
        begin(round);
    if (!work_off_queue(round))
        return false;
    enqueue_latecomers(round);
    if (!work_off_queue(round))
        return false;

    holders_settle(&round->ledger, &round->roster);
    VEC_FOR (entry, round->roster.processes)
        if (round->settings->identify_program && entry->process->pid == round->roster.principal)
            note_program(round, entry->process);

    /* A round that found its targets gone, or in the middle of an exec, is no round. */
    round->open = false;
    bool any_alive = round->ledger.cost.samples > round->samples_before;
    VEC_FOR (thread, round->queue)
        any_alive = any_alive || !((*thread)->gone || (*thread)->process->needs_reset);
    if (any_alive)
        ledger_end_round(&round->ledger, round->began_by_wall);
    return true;
}
