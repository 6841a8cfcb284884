#include "sample/process.h"

#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

static void thread_destroy(struct thread *thread)
{
    task_close(&thread->task);
    free(thread);
}

void process_destroy(struct process *process)
{
    if (!process)
        return;
    VEC_FOR (entry, process->threads)
        thread_destroy(entry->thread);
    free(process->threads.items);
    space_deinit(&process->space);
    close_descriptor(&process->directory);
    free(process);
}

size_t process_list_threads(struct process *process)
{
    /* A listing can skip threads while others exit, so absence from it proves nothing. */
    AUTO_FREE pid_list tids = {0};
    process->listed = true;
    if (procfs_list(process->directory, &tids) || !tids.count)
        process->gone = true;

    __typeof__(process->threads) known = process->threads;
    VEC_FOR (tid, tids) {
        known.items = process->threads.items;
        size_t below = VEC_COUNT_UP_TO(known, (uint64_t)*tid);
        if (below && known.items[below - 1].tid == (uint64_t)*tid)
            continue;
        struct thread *thread = xcalloc(1, sizeof(*thread));
        thread->process = process;
        thread->meter.cpu = CPU_UNKNOWN;
        task_init(&thread->task, process->directory, *tid);
        VEC_PUSH(process->threads, (struct thread_entry){(uint64_t)*tid, thread});
    }
    if (process->threads.count > known.count)
        VEC_SORT(process->threads, compare_first_member);
    return process->threads.count - known.count;
}

static bool is_live(const struct process *process, pid_t tid, struct task_stat *stat)
{
    struct task task;
    task_init(&task, process->directory, tid);
    return task_read_stat(&task, stat) == 0 && !stat->exiting;
}

/* A main thread that has exited has no memory, map or files, so another must stand in. */
static pid_t find_live_thread(struct process *process)
{
    struct task_stat stat = {0};
    bool main_lives = is_live(process, process->pid, &stat);
    if (stat.state)
        memcpy(process->name, stat.name, sizeof(process->name));
    if (main_lives)
        return process->pid;
    VEC_FOR (entry, process->threads)
        if (is_live(process, (pid_t)entry->tid, &stat))
            return (pid_t)entry->tid;
    /* A thread that calls exec takes the main thread's id, perhaps just now. */
    return is_live(process, process->pid, &stat) ? process->pid : 0;
}

/* Tries now what the rounds will need, so that a refusal comes before anything is touched. */
static struct refusal try_access(struct process *process, struct catalog *catalog,
                                 enum stop_policy stop)
{
    process_list_threads(process);
    pid_t tid = find_live_thread(process);
    int error = tid ? space_init(&process->space, catalog, process->pid, tid) : -ESRCH;
    if (error)
        return (struct refusal){ACCESS_INSPECT, error};

    struct task task;
    struct system_call call;
    struct task_status status;
    task_init(&task, process->directory, tid);
    error = task_read_call(&task, &call);
    task_close(&task);
    if (error && (stop != STOP_EACH || error == -ESRCH))
        return (struct refusal){ACCESS_CALLS, error};
    process->calls_hidden = error != 0;
    if (process->space.memory.way == MEMORY_REFUSED && stop != STOP_EACH)
        return (struct refusal){ACCESS_MEMORY, -EPERM};

    if (task_read_status(&task, &status) == 0) {
        process->is_nested = status.is_nested;
        process->is_traceable = status.tracer != 0;
        process->tracer = status.tracer;
        process->traced_tid = tid;
    }
    return (struct refusal){0};
}

struct process *process_create(pid_t pid, struct catalog *catalog, enum stop_policy stop,
                               struct refusal *refusal)
{
    int directory = procfs_open(O_RDONLY | O_DIRECTORY, "%d/task", pid);
    if (directory >= 0 && !task_has_room_beside(directory)) {
        close_descriptor(&directory);
        directory = -EMFILE;
    }
    if (directory < 0) {
        *refusal = (struct refusal){ACCESS_FIND, directory == -ENOENT ? -ESRCH : directory};
        return NULL;
    }
    struct process *process = xmalloc(sizeof(*process));
    *process = (struct process){.pid = pid, .directory = directory, .space.memory.fd = -1};
    *refusal = try_access(process, catalog, stop);
    if (!refusal->error)
        return process;
    if (!find_live_thread(process))
        refusal->error = -ESRCH;
    process_destroy(process);
    return NULL;
}

void process_abandon(struct process *process, enum access_step step, int error)
{
    if (!process->gone && find_live_thread(process)) {
        AUTO_FREE char *why = access_explain(process->pid, step, error);
        message_warn("no longer sampling process %d: %s", process->pid, why);
    }
    process->gone = true;
}

bool process_reset(struct process *process)
{
    pid_t tid = find_live_thread(process);
    if (tid)
        process->space.memory.tid = tid;
    int error = tid ? space_reset(&process->space) : -EAGAIN;
    process->needs_reset = error != 0;
    process->watch.count = 0;
    process->needs_refresh = false;
    struct task_stat stat;
    if (error && error != -EAGAIN && error != -ESRCH && is_live(process, tid, &stat))
        process_abandon(process, ACCESS_INSPECT, error);
    return !error;
}

/* Returns whether the thread through which memory is read was among them. */
static bool remove_dead_threads(struct process *process)
{
    bool lost_reader = false;
    size_t kept = 0;
    VEC_FOR (entry, process->threads) {
        if (entry->thread->gone) {
            lost_reader |= entry->thread->task.tid == process->space.memory.tid;
            thread_destroy(entry->thread);
        } else {
            process->threads.items[kept++] = *entry;
        }
    }
    process->threads.count = kept;
    return lost_reader;
}

bool process_begin_round(struct process *process)
{
    process->refreshed = process->exec_checked = process->space.perfmap_current = false;
    process->listed = process->saw_death = false;
    process->needs_reset |= remove_dead_threads(process);

    /* The directory's link count is two more than the threads, and far cheaper than a listing. */
    struct stat info;
    if (fstat(process->directory, &info) < 0 || info.st_nlink != process->threads.count + 2 ||
        process->threads.count == 0)
        process_list_threads(process);

    if (process->needs_reset && !process_reset(process) && !find_live_thread(process) &&
        process_list_threads(process) == 0)
        process->gone = true;
    if (process->gone || process->needs_reset)
        return false;

    if (process->needs_refresh || !memory_sees_exec(&process->space.memory))
        space_refresh(&process->space);
    process->needs_refresh = false;
    return true;
}

void process_check_tracer(struct process *process)
{
    if (!process->tracer || process->warned_of_tracer)
        return;
    struct task task;
    struct task_status status;
    struct task_stat stat;
    task_init(&task, process->directory, process->traced_tid);
    bool named = pid_read_stat(process->tracer, &stat) == 0;
    /* Another pmp comes back again and again, but stays only if it has been stopped itself. */
    bool passing = named && strcmp(stat.name, PACKAGE_NAME) == 0 && !strchr("Tt", stat.state);
    if (!passing && task_read_status(&task, &status) == 0 && status.tracer == process->tracer) {
        message_warn("process %d is traced by %s (pid %d), so its running threads count as "
                     "[running]; end that tracer to see their stacks",
                     process->pid, named ? stat.name : "another program", process->tracer);
        process->warned_of_tracer = true;
    }
    process->tracer = 0;
}
