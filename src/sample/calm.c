#include "sample/calm.h"

#include "sample/process.h"
#include "util/clock.h"

/* With fewer quiet threads than this, or than four for each lively one, it does not pay. */
enum { FEWEST_QUIET = 32, QUIET_PER_LIVELY = 4 };

static uint64_t quiet_time(const struct process *process)
{
    uint64_t sum = 0;
    VEC_FOR (entry, process->threads)
        if (entry->thread->quiet)
            sum += entry->thread->rest.mark.run_time;
    return sum;
}

static bool measure(struct process *process)
{
    uint64_t lively = 0;
    VEC_FOR (entry, process->threads) {
        struct task_mark mark = {0};
        if (!entry->thread->quiet && task_read_mark(&entry->thread->task, &mark))
            return false;
        lively += mark.run_time;
    }
    clockid_t clock;
    struct timespec total;
    if (clock_getcpuclockid(process->pid, &clock) || clock_gettime(clock, &total))
        return false;
    process->calm.remainder = (uint64_t)(total.tv_sec * SECOND + total.tv_nsec) - lively;
    return true;
}

void calm_begin_round(struct process *process)
{
    struct calm *calm = &process->calm;
    size_t quiet = 0;
    VEC_FOR (entry, process->threads) {
        struct thread *thread = entry->thread;
        thread->quiet = thread->rest.mark.valid && thread->rest.mark.run_time && !thread->restless;
        thread->restless -= thread->restless > 0;
        quiet += thread->quiet;
    }
    bool had_measured = calm->measured;
    calm->measured = quiet >= FEWEST_QUIET &&
                     quiet >= QUIET_PER_LIVELY * (process->threads.count - quiet) &&
                     measure(process);
    /* Any thread that gains time between the reads only makes this false. */
    calm->holds =
        had_measured && calm->measured && calm->remainder - quiet_time(process) == calm->dead_time;
}

void calm_end_round(struct process *process)
{
    if (process->calm.measured && !process->calm.holds)
        process->calm.dead_time = process->calm.remainder - quiet_time(process);
}
