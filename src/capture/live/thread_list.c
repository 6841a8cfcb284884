#include "capture/live/thread_list.h"

#include "util/message.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

struct thread_list *thread_list_create(struct live_process *process)
{
    struct thread_list *list = xcalloc(1, sizeof(*list));
    list->process = process;
    struct task_status status;
    if (pid_read_status(process->live.memory.tid, &status) == 0) {
        list->is_traceable = status.tracer != 0;
        list->tracer = status.tracer;
        list->traced_tid = process->live.memory.tid;
    }
    return list;
}

static void thread_destroy(struct thread *thread)
{
    task_close(&thread->task);
    perf_event_close(&thread->event);
    outer_stack_deinit(&thread->outer);
    free(thread->deferred_turns.items);
    free(thread);
}

void thread_list_destroy(struct thread_list *list)
{
    VEC_FOR (entry, list->threads)
        thread_destroy(entry->thread);
    free(list->threads.items);
    free(list);
}

struct thread *thread_list_find(const struct thread_list *list, pid_t tid)
{
    const struct thread_entry *entry = VEC_FIND(list->threads, (uint64_t)tid);
    return entry ? entry->thread : NULL;
}

pid_t thread_inner_id(struct thread *thread)
{
    struct task_status status;
    if (!thread->list->process->is_nested)
        return thread->task.tid;
    if (!thread->inner_tid && task_read_status(&thread->task, &status) == 0)
        thread->inner_tid = status.inner_tid;
    return thread->inner_tid;
}

struct thread *thread_list_find_inner(const struct thread_list *list, pid_t inner_tid)
{
    if (!list->process->is_nested) {
        struct thread *thread = thread_list_find(list, inner_tid);
        return thread && !thread->is_gone ? thread : NULL;
    }
    VEC_FOR (entry, list->threads)
        if (!entry->thread->is_gone && thread_inner_id(entry->thread) == inner_tid)
            return entry->thread;
    return NULL;
}

static struct thread_entry make_entry(struct thread_list *list, pid_t tid)
{
    struct thread *thread = xcalloc(1, sizeof(*thread));
    thread->list = list;
    task_init(&thread->task, list->process->live.directory, tid);
    return (struct thread_entry){(uint64_t)tid, thread};
}

void thread_list_add(struct thread_list *list, pid_t tid)
{
    size_t place = VEC_COUNT_UP_TO(list->threads, (uint64_t)tid);
    if (!thread_list_find(list, tid))
        VEC_INSERT(list->threads, place, make_entry(list, tid));
}

size_t thread_list_update(struct thread_list *list)
{
    /* A listing can skip threads while others exit, so absence from it proves nothing. */
    struct live_process *process = list->process;
    AUTO_FREE pid_list tids = {0};
    list->was_listed = true;
    if (procfs_list(process->live.directory, &tids) || !tids.count)
        process->is_gone = true;

    size_t born = 0;
    VEC_FOR (tid, tids)
        if (!thread_list_find(list, *tid))
            tids.items[born++] = *tid;
    tids.count = born;
    VEC_FOR (tid, tids)
        VEC_PUSH(list->threads, make_entry(list, *tid));
    if (born)
        VEC_SORT(list->threads, compare_first_member);
    return born;
}

/* Returns how many live ones are left. */
static size_t remove_dead_threads(struct thread_list *list, uint64_t oldest_round)
{
    struct live_process *process = list->process;
    size_t kept = 0, living = 0;
    VEC_FOR (entry, list->threads) {
        living += !entry->thread->is_gone;
        if (entry->thread->is_gone && entry->thread->round.number < oldest_round) {
            /* Memory must then be read through another thread. */
            process->process.space.needs_reset |=
                entry->thread->task.tid == process->live.memory.tid;
            thread_destroy(entry->thread);
        } else {
            list->threads.items[kept++] = *entry;
        }
    }
    list->threads.count = kept;
    return living;
}

/* Returns false if there is nothing to sample now. */
static bool catch_up(struct thread_list *list, uint64_t oldest_round)
{
    struct live_process *process = list->process;
    list->has_dead |= list->saw_death;
    list->was_listed = list->saw_death = false;
    list->freeze = FREEZE_UNKNOWN;
    size_t living = list->has_dead ? remove_dead_threads(list, oldest_round) : list->threads.count;
    list->has_dead = living < list->threads.count;

    /* The directory's link count is two more than the threads, and far cheaper than a listing. */
    struct stat info;
    if (fstat(process->live.directory, &info) < 0 || info.st_nlink != living + 2 || living == 0)
        thread_list_update(list);
    process->process.thread_count = list->threads.count;

    int error = process_begin_round(&process->process);
    if (error && !live_target_find_thread(&process->live))
        process->is_gone |= thread_list_update(list) == 0;
    else if (error && error != -EAGAIN && error != -ESRCH)
        live_process_abandon(process, ACCESS_INSPECT, error);
    return !error && !process->is_gone;
}

/* So that even the first round reads the holders of the contended locks with its stacks. */
static void find_contended_locks(const struct thread_list *list)
{
    struct process *process = &list->process->process;
    VEC_FOR (entry, list->threads) {
        struct system_call call;
        struct lock lock = {0};
        if (task_read_call(&entry->thread->task, &call) == 0 && call.number == SYS_futex)
            lock = lock_identify(process->space.target, &call);
        if (lock.type != LOCK_NONE)
            process_note_contention(process, &lock);
    }
}

void thread_list_begin_round(struct thread_list *list, const struct capture_settings *settings,
                             uint64_t round, uint64_t oldest_round)
{
    struct process *process = &list->process->process;
    if (list->process->is_gone || !catch_up(list, oldest_round))
        return;
    if (settings->waits || settings->sessions)
        process_find_server(process);
    if (settings->waits && process->contended.round == 1)
        find_contended_locks(list);
    list->process->last_round = round;
}

bool thread_join_round(struct thread *thread, uint64_t round,
                       const struct capture_settings *settings)
{
    if (thread->round.number == round || thread->is_gone)
        return false;
    thread->round = (__typeof__(thread->round)){.number = round};
    thread->is_unwanted = settings->tids.count && !pid_list_has(&settings->tids, thread->task.tid);
    return true;
}

void thread_list_check_tracer(struct thread_list *list)
{
    if (!list->tracer || list->warned_of_tracer)
        return;
    struct task task;
    struct task_status status;
    struct task_stat stat;
    task_init(&task, list->process->live.directory, list->traced_tid);
    bool named = pid_read_stat(list->tracer, &stat) == 0;
    /* Another pmp comes back again and again, but stays only if it has been stopped itself. */
    bool passing = named && strcmp(stat.name, PACKAGE_NAME) == 0 && !strchr("Tt", stat.state);
    if (!passing && task_read_status(&task, &status) == 0 && status.tracer == list->tracer) {
        message_warn("process %d is traced by %s (pid %d), so its running threads count as "
                     "[running]; end that tracer to see their stacks",
                     list->process->process.pid, named ? stat.name : "another program",
                     list->tracer);
        list->warned_of_tracer = true;
    }
    list->tracer = 0;
}

uint64_t thread_pointer(struct thread *thread)
{
    uint64_t list;
    size_t size;
    if (!thread->pointer && syscall(SYS_get_robust_list, thread->task.tid, &list, &size) == 0)
        thread->pointer = glibc_thread_pointer(&thread->list->process->live.target, list);
    return thread->pointer;
}

char *thread_read_file_behind(const struct thread *thread, const struct system_call *call)
{
    char link[PATH_MAX];
    bool found = wait_kind_of_call(call) != WAIT_OTHER &&
                 task_read_descriptor(&thread->task, (int)call->args[0], link) == 0;
    return found ? xstrdup(link) : NULL;
}

bool thread_is_wanted(const struct thread *thread, const struct capture_settings *settings)
{
    AUTO_FREE struct text shown = {0};
    if (thread->is_unwanted || !settings->thread_pattern)
        return !thread->is_unwanted;
    /* A runtime may yet give it a name, and then the view decides. */
    struct process *process = &thread->list->process->process;
    if (strcmp(thread->name, process->name) == 0 && process_names_threads(process))
        return true;
    text_add_clean(&shown, thread->name);
    return regexec(settings->thread_pattern, shown.data, 0, NULL, 0) == 0;
}
