#include "capture/process_set.h"

#include "util/clock.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Of many refusals, as with -b on another user's server, the first few tell all. */
enum { MOST_COMPLAINTS = 5 };

/* Why a process cannot be sampled: a negative errno, or 0 if it can. */
struct refusal {
    enum access_step step;
    int error;
};

struct live_process *process_set_find(const struct process_set *set, pid_t pid)
{
    const struct process_entry *entry = VEC_FIND(set->processes, (uint64_t)pid);
    return entry ? entry->process : NULL;
}

static bool is_member(void *arg, pid_t pid)
{
    return process_set_find(arg, pid) != NULL;
}

static void refuse(struct process_set *set, pid_t pid, const char *why)
{
    bool added;
    intern_slot(&set->refused, &pid, sizeof(pid), &added);
    if (added && set->refused.count <= MOST_COMPLAINTS)
        fail(&set->complaints, "cannot sample process %d: %s", pid, why);
}

static void count_further_refusals(struct process_set *set)
{
    uint32_t told = MAX(set->refusals_told, MOST_COMPLAINTS);
    if (set->refused.count > told)
        fail(&set->complaints, "cannot sample %u more processes either", set->refused.count - told);
    set->refusals_told = set->refused.count;
}

static void destroy(struct live_process *process)
{
    space_deinit(&process->process.space);
    live_target_deinit(&process->live);
    free(process);
}

/* Tries now what the rounds will need, so that a refusal comes before anything is touched. */
static struct refusal try_access(struct process_set *set, struct live_process *process, pid_t pid)
{
    int error = live_target_init(&process->live, pid, &set->roots);
    if (error)
        return (struct refusal){ACCESS_FIND, error};
    if ((error = space_init(&process->process.space, set->catalog, &process->live.target)))
        return (struct refusal){ACCESS_INSPECT, error};

    bool stops_each = set->settings->stop == STOP_EACH;
    struct task task;
    struct system_call call;
    task_init(&task, process->live.directory, process->live.memory.tid);
    error = task_read_call(&task, &call);
    task_close(&task);
    if (error && (!stops_each || error == -ESRCH))
        return (struct refusal){ACCESS_CALLS, error};
    if (!process->live.target.can_read_memory && !stops_each)
        return (struct refusal){ACCESS_MEMORY, -EPERM};

    struct task_status status;
    struct task_stat stat = {0};
    process->calls_hidden = error != 0;
    process->is_nested = task_read_status(&task, &status) == 0 && status.is_nested;
    pid_read_stat(pid, &stat);
    process->process.pid = pid;
    process->process.thread_count = stat.threads;
    memcpy(process->process.name, stat.name, sizeof(stat.name));
    return (struct refusal){0};
}

static struct refusal add(struct process_set *set, pid_t pid)
{
    struct live_process *process = xcalloc(1, sizeof(*process));
    struct refusal refusal = try_access(set, process, pid);
    if (refusal.error) {
        if (refusal.step != ACCESS_FIND && !live_target_find_thread(&process->live))
            refusal.error = -ESRCH;
        destroy(process);
        return refusal;
    }
    if (!set->first)
        set->first = pid;
    size_t place = VEC_COUNT_UP_TO(set->processes, (uint64_t)pid);
    VEC_INSERT(set->processes, place, (struct process_entry){(uint64_t)pid, process});
    return refusal;
}

static void explain(struct process_set *set, pid_t pid, struct refusal refusal)
{
    AUTO_FREE char *why = access_explain(pid, refusal.step, refusal.error);
    refuse(set, pid, why);
}

static bool adopt(void *arg, pid_t pid)
{
    struct refusal refusal = add(arg, pid);
    if (refusal.error && refusal.error != -ESRCH && refusal.error != -EAGAIN)
        explain(arg, pid, refusal);
    return !refusal.error;
}

static void add_named(struct process_set *set, pid_t id)
{
    struct task_status status;
    struct task_stat stat;
    int error = pid_read_status(id, &status);
    if (error) {
        explain(set, id, (struct refusal){ACCESS_FIND, error});
        return;
    }
    pid_t pid = status.process;
    if (pid == getpid()) {
        refuse(set, pid, "that is this pmp itself");
    } else if (pid_read_stat(pid, &stat) == 0 && stat.kernel_thread) {
        refuse(set, pid, "it is a kernel thread, which has no user stack; see /proc/PID/stack");
    } else if (!process_set_find(set, pid)) {
        /* An exec may be under way, or the thread that was picked may have exited. */
        struct refusal refusal = add(set, pid);
        for (int tries = 0; tries < 2000 && refusal.error == -EAGAIN; tries++) {
            clock_sleep(100 * MICROSECOND);
            refusal = add(set, pid);
        }
        if (refusal.error && !(refusal.error == -ESRCH && pid == set->settings->processes.command))
            explain(set, pid, refusal);
    }
}

static void scan(struct process_set *set)
{
    if (set->finder)
        finder_scan(set->finder, &(struct finder_client){is_member, adopt, set});
}

static void check_tids(struct process_set *set)
{
    VEC_FOR (tid, set->settings->tids) {
        struct task_status status;
        if (pid_read_status(*tid, &status) || !process_set_find(set, status.process))
            fail(&set->complaints, "-t %d: the target has no such thread", *tid);
    }
}

bool process_set_init(struct process_set *set, const struct capture_settings *settings,
                      struct catalog *catalog, struct error *error)
{
    const struct process_choice *choice = &settings->processes;
    *set = (struct process_set){.settings = settings, .catalog = catalog, .is_fresh = true};
    roots_init(&set->roots);
    if (choice->command)
        add_named(set, choice->command);
    VEC_FOR (pid, choice->pids)
        add_named(set, *pid);
    const struct process_query *query = &choice->query;
    if (query_is_set(query) || choice->children)
        set->finder = finder_create(query, choice->children);
    scan(set);
    for (size_t i = 0; i < query->names.count; i++)
        if (!finder_has_matched(set->finder, i))
            fail(&set->complaints, "no process%s%s is called %s",
                 query->cgroup ? " in the cgroup " : "", query->cgroup ? query->cgroup : "",
                 query->names.items[i]);
    if (query->cgroup && !set->processes.count && !error_is_set(&set->complaints))
        fail(&set->complaints, "no process is in the cgroup %s; /proc/PID/cgroup has a process's",
             query->cgroup);
    count_further_refusals(set);

    if (set->processes.count) {
        check_tids(set);
        error_report_as_warning(&set->complaints);
    }
    VEC_FOR (line, set->complaints.lines)
        fail(error, "%s", *line);
    return !error_is_set(&set->complaints);
}

void process_set_deinit(struct process_set *set)
{
    VEC_FOR (entry, set->processes)
        destroy(entry->process);
    free(set->processes.items);
    intern_deinit(&set->refused);
    error_clear(&set->complaints);
    finder_destroy(set->finder);
    roots_deinit(&set->roots);
}

void process_set_update(struct process_set *set, uint64_t round)
{
    size_t kept = 0;
    VEC_FOR (entry, set->processes) {
        if (live_process_is_over(entry->process, round))
            destroy(entry->process);
        else
            set->processes.items[kept++] = *entry;
    }
    set->processes.count = kept;
    if (!set->is_fresh)
        scan(set);
    set->is_fresh = false;
    error_report_as_warning(&set->complaints);
}

void process_set_conclude(struct process_set *set)
{
    count_further_refusals(set);
    error_report_as_warning(&set->complaints);
}

void live_process_abandon(struct live_process *process, enum access_step step, int error)
{
    if (!process->is_gone && live_target_find_thread(&process->live)) {
        AUTO_FREE char *why = access_explain(process->process.pid, step, error);
        message_warn("no longer sampling process %d: %s", process->process.pid, why);
    }
    process->is_gone = true;
}
