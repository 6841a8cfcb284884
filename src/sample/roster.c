#include "sample/roster.h"

#include "util/clock.h"
#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* Of many refusals, as with -b on another user's server, the first few tell all. */
enum { MOST_COMPLAINTS = 5 };

static struct process *find(const struct roster *roster, pid_t pid)
{
    size_t below = VEC_COUNT_UP_TO(roster->processes, (uint64_t)pid);
    return below && roster->processes.items[below - 1].pid == (uint64_t)pid
               ? roster->processes.items[below - 1].process
               : NULL;
}

static bool is_watched(void *arg, pid_t pid)
{
    return find(arg, pid) != NULL;
}

/* Takes over `complaint`. */
static void complain(struct roster *roster, char *complaint)
{
    if (!roster->started) {
        VEC_PUSH(roster->complaints, complaint);
        return;
    }
    message_warn("%s", complaint);
    free(complaint);
}

static void refuse(struct roster *roster, pid_t pid, const char *why)
{
    bool added;
    intern_slot(&roster->refused, &pid, sizeof(pid), &added);
    if (added && roster->refused.count <= MOST_COMPLAINTS)
        complain(roster, xasprintf("cannot sample process %d: %s", pid, why));
}

static void count_further_refusals(struct roster *roster)
{
    uint32_t told = MAX(roster->refusals_told, MOST_COMPLAINTS);
    if (roster->refused.count > told)
        complain(roster,
                 xasprintf("cannot sample %u more processes either", roster->refused.count - told));
    roster->refusals_told = roster->refused.count;
}

static struct refusal add(struct roster *roster, pid_t pid)
{
    struct refusal refusal;
    struct process *process =
        process_create(pid, roster->catalog, roster->settings->stop, &refusal);
    if (!process)
        return refusal;
    if (!roster->principal)
        roster->principal = pid;
    size_t at = VEC_COUNT_UP_TO(roster->processes, (uint64_t)pid);
    VEC_PUSH(roster->processes, (struct roster_entry){0});
    struct roster_entry *entry = &roster->processes.items[at];
    memmove(entry + 1, entry, (roster->processes.count - 1 - at) * sizeof(*entry));
    *entry = (struct roster_entry){(uint64_t)pid, process};
    return refusal;
}

static void explain(struct roster *roster, pid_t pid, struct refusal refusal)
{
    AUTO_FREE char *why = access_explain(pid, refusal.step, refusal.error);
    refuse(roster, pid, why);
}

static bool adopt(void *arg, pid_t pid)
{
    struct refusal refusal = add(arg, pid);
    if (refusal.error && refusal.error != -ESRCH && refusal.error != -EAGAIN)
        explain(arg, pid, refusal);
    return !refusal.error;
}

static void add_named(struct roster *roster, pid_t id)
{
    struct task_status status;
    struct task_stat stat;
    int error = pid_read_status(id, &status);
    if (error) {
        explain(roster, id, (struct refusal){ACCESS_FIND, error});
        return;
    }
    pid_t pid = status.process;
    if (pid == getpid()) {
        refuse(roster, pid, "that is this pmp itself");
    } else if (pid_read_stat(pid, &stat) == 0 && stat.kernel_thread) {
        refuse(roster, pid, "it is a kernel thread, which has no user stack; see /proc/PID/stack");
    } else if (!find(roster, pid)) {
        /* An exec may be under way, or the thread that was picked may have exited. */
        struct refusal refusal = add(roster, pid);
        for (int tries = 0; tries < 2000 && refusal.error == -EAGAIN; tries++) {
            clock_sleep(100 * MICROSECOND);
            refusal = add(roster, pid);
        }
        if (refusal.error && !(refusal.error == -ESRCH && pid == roster->settings->command))
            explain(roster, pid, refusal);
    }
}

static void scan(struct roster *roster)
{
    if (roster->finder)
        finder_scan(roster->finder, &(struct finder_client){is_watched, adopt, roster});
}

static void check_tids(struct roster *roster)
{
    VEC_FOR (tid, roster->settings->tids) {
        struct task_status status;
        if (pid_read_status(*tid, &status) || !find(roster, status.process))
            complain(roster, xasprintf("-t %d: the target has no such thread", *tid));
    }
}

bool roster_init(struct roster *roster, const struct sample_settings *settings,
                 struct catalog *catalog)
{
    *roster = (struct roster){.settings = settings, .catalog = catalog, .fresh = true};
    if (settings->command)
        add_named(roster, settings->command);
    VEC_FOR (pid, settings->pids)
        add_named(roster, *pid);
    if (settings->binaries.count || settings->children)
        roster->finder = finder_create(&settings->binaries, settings->children);
    scan(roster);
    for (size_t i = 0; i < settings->binaries.count; i++)
        if (!finder_has_matched(roster->finder, i))
            complain(roster, xasprintf("no process is called %s", settings->binaries.items[i]));
    count_further_refusals(roster);
    bool any = roster->processes.count > 0;
    if (any)
        check_tids(roster);

    VEC_FOR (complaint, roster->complaints) {
        (any ? message_warn : message_error)("%s", *complaint);
        free(*complaint);
    }
    free(roster->complaints.items);
    roster->started = true;
    return any || !roster->complaints.count;
}

void roster_deinit(struct roster *roster)
{
    VEC_FOR (entry, roster->processes)
        process_destroy(entry->process);
    free(roster->processes.items);
    intern_deinit(&roster->refused);
    finder_destroy(roster->finder);
}

void roster_update(struct roster *roster)
{
    size_t kept = 0;
    VEC_FOR (entry, roster->processes) {
        if (entry->process->gone)
            process_destroy(entry->process);
        else
            roster->processes.items[kept++] = *entry;
    }
    roster->processes.count = kept;
    if (!roster->fresh)
        scan(roster);
    roster->fresh = false;
}

void roster_conclude(struct roster *roster)
{
    count_further_refusals(roster);
    bool waited = false;
    VEC_FOR (entry, roster->processes) {
        if (entry->process->tracer && !entry->process->warned_of_tracer && !waited) {
            clock_sleep(10 * MILLISECOND); /* long enough for another pmp to let go */
            waited = true;
        }
        process_check_tracer(entry->process);
    }
}
