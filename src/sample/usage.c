#include "sample/usage.h"

#include "util/clock.h"

static size_t delay_bucket(uint64_t delay)
{
    size_t bucket = 0;
    for (delay /= MICROSECOND; delay && bucket < DELAY_BUCKETS - 1; delay /= 2)
        bucket++;
    return bucket;
}

void usage_note(struct ledger *ledger, struct thread *thread, const struct task_counters *mark,
                int64_t now)
{
    struct task_counters before = thread->meter.mark;
    uint64_t span = (uint64_t)(now - thread->meter.time);
    thread->meter.mark = *mark;
    thread->meter.time = now;
    thread->meter.cpu = CPU_UNKNOWN;
    /* The times fall if an exec has given this id to another thread. */
    if (!before.run_time || !span || mark->run_time < before.run_time ||
        mark->wait_time < before.wait_time || mark->switches < before.switches)
        return;

    struct usage usage = {.watched = span,
                          .on_cpu = mark->run_time - before.run_time,
                          .queued = mark->wait_time - before.wait_time,
                          .slices = mark->switches - before.switches};
    size_t bucket = delay_bucket(usage.queued / MAX(usage.slices, 1));
    usage.delays[bucket] = usage.slices > 0;
    thread->meter.cpu = (unsigned)MIN((100 * usage.on_cpu + span - 1) / span, 100);
    ledger->run.cpu_use[cpu_bucket(thread->meter.cpu)]++;
    ledger->run.delays[bucket] += usage.delays[bucket];
    if (ledger->settings->keep_ids)
        profile_add_usage(ledger->profile,
                          (struct thread_id){thread->process->pid, thread->task.tid}, &usage);
}
