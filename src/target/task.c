#include "target/task.h"

#include "target/procfs.h"
#include "util/parse.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* From the kernel's sched.h. */
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_USER_WORKER = 0x4000, PF_KTHREAD = 0x200000 };

/* Room for the whole of `stat` and of `status`, which grows with the groups and the CPUs. */
enum { STAT_SIZE = 1024, STATUS_SIZE = 16384 };
/* Descriptors that are left for files that are open only briefly, such as a library or a store. */
enum { SPARE_DESCRIPTORS = 32 };

/* The limit on open files, capped at the kernel's default for fs.nr_open. */
static int most_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return (int)MIN(limit.rlim_cur, 1U << 20);
}

void task_reserve_descriptors(size_t threads)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    /*
     * Once pmp has a second thread, each doubling of its table of descriptors waits milliseconds
     * for RCU. So the table is grown now, by opening the highest descriptor that will be needed.
     */
    int highest = (int)MIN(3 * threads + SPARE_DESCRIPTORS, (size_t)most_descriptors() - 1);
    int probe = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, highest);
    close_descriptor(&probe);
}

bool task_has_room_beside(int fd)
{
    return fd < most_descriptors() - SPARE_DESCRIPTORS / 2;
}

/*
 * The kernel hands out the lowest free descriptor, so its number tells how full the table is. A
 * quarter of the table is left for processes that turn up later, as each needs a descriptor.
 */
static bool may_keep_open(struct task *task, int fd)
{
    if (!task->keep_below)
        task->keep_below = most_descriptors() / 4 * 3 - SPARE_DESCRIPTORS;
    return fd < task->keep_below;
}

void task_init(struct task *task, int directory, pid_t tid)
{
    *task = (struct task){
        .directory = directory, .tid = tid, .call_fd = -1, .counters_fd = -1, .name_fd = -1};
}

void task_close(struct task *task)
{
    close_descriptor(&task->call_fd);
    close_descriptor(&task->name_fd);
    close_descriptor(&task->counters_fd);
}

static int open_file(const struct task *task, const char *name)
{
    char path[48];
    snprintf(path, sizeof(path), "%d/%s", task->tid, name);
    int fd = openat(task->directory, path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT)
        return fd < 0 ? -errno : fd;
    snprintf(path, sizeof(path), "%d/stat", task->tid);
    return faccessat(task->directory, path, F_OK, 0) == 0 ? -ENOENT : -ESRCH;
}

/* Reads a file that is read in every round. `kept` holds its descriptor, if that may stay open. */
static int read_file(struct task *task, const char *name, int *kept, char *text, size_t size)
{
    int fd = *kept >= 0 ? *kept : open_file(task, name);
    if (fd < 0)
        return fd;
    ssize_t length = procfs_reread(fd, text, size);
    if (fd == *kept || may_keep_open(task, fd))
        *kept = fd;
    else
        close(fd);
    return length < 0 ? (int)length : 0;
}

static int parse_stat(const char *text, struct task_stat *stat)
{
    /* The name may hold anything, brackets too, but nothing after it does. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open || strlen(close) < 4)
        return -EPROTO;
    *stat = (struct task_stat){.state = close[2]};
    memcpy(stat->name, open + 1, MIN((size_t)(close - open - 1), sizeof(stat->name) - 1));

    enum { PARENT = 4, FLAGS = 9, USER = 14, KERNEL = 15, THREADS = 20, START = 22, CPU = 39 };
    uint64_t field[CPU + 1];
    text = close + 3;
    int fields = PARENT;
    for (; fields <= CPU; fields++) {
        if (starts_with(text, " -"))
            text += 2;
        if (!scan_number(&text, 10, &field[fields]))
            break;
    }
    if (fields <= START)
        return -EPROTO;
    stat->cpu = fields > CPU ? (int)field[CPU] : -1;
    stat->parent = (pid_t)field[PARENT];
    stat->user_ticks = field[USER];
    stat->kernel_ticks = field[KERNEL];
    stat->threads = field[THREADS];
    stat->start_ticks = field[START];
    stat->kernel_thread = field[FLAGS] & PF_KTHREAD;
    /* Up to Linux 5.8, the bit of PF_IO_WORKER marked a thread that runs a KVM guest. So a second
     * sign is needed: the flag that io_uring's workers have had since 6.4, or their name. */
    stat->io_worker = (field[FLAGS] & PF_IO_WORKER) &&
                      ((field[FLAGS] & PF_USER_WORKER) || starts_with(stat->name, "iou-"));
    stat->exiting = (field[FLAGS] & PF_EXITING) || stat->state == 'Z' || stat->state == 'X';
    return 0;
}

/* The number in place `index` after `key`, or the last on that line, or 0. */
static uint64_t status_number(const char *text, const char *key, unsigned base, int index)
{
    uint64_t number = 0;
    text = strstr(text, key);
    if (text)
        text += strlen(key);
    for (int i = 0; text && i <= index && scan_number(&text, base, &number);)
        i++;
    return number;
}

static int parse_status(const char *text, struct task_status *status)
{
    static const char state_key[] = "\nState:\t";
    const char *state = strstr(text, state_key);
    if (!state)
        return -EPROTO;
    *status = (struct task_status){
        .state = state[strlen(state_key)],
        .process = (pid_t)status_number(text, "\nTgid:", 10, 0),
        .tracer = (pid_t)status_number(text, "\nTracerPid:", 10, 0),
        .inner_pid = (pid_t)status_number(text, "\nNStgid:", 10, INT_MAX - 1),
        .inner_tid = (pid_t)status_number(text, "\nNSpid:", 10, INT_MAX - 1),
        .seccomp = status_number(text, "\nSeccomp:", 10, 0) != 0,
        .permitted = status_number(text, "\nCapPrm:", 16, 0),
        .effective = status_number(text, "\nCapEff:", 16, 0),
        .due_signals =
            (status_number(text, "\nSigPnd:", 16, 0) | status_number(text, "\nShdPnd:", 16, 0)) &
            ~status_number(text, "\nSigBlk:", 16, 0),
        .caught_signals = status_number(text, "\nSigCgt:", 16, 0),
        .switches = status_number(text, "\nvoluntary_ctxt_switches:", 10, 0) +
                    status_number(text, "\nnonvoluntary_ctxt_switches:", 10, 0),
    };
    for (int i = 0; i < 3; i++) {
        status->uid[i] = (uid_t)status_number(text, "\nUid:", 10, i);
        status->gid[i] = (gid_t)status_number(text, "\nGid:", 10, i);
    }
    if (!status->inner_pid)
        status->inner_pid = status->process;
    static const char ids_key[] = "\nNStgid:\t";
    const char *ids = strstr(text, ids_key);
    status->is_nested =
        ids && ids[strlen(ids_key) + strspn(ids + strlen(ids_key), "0123456789")] == '\t';
    return 0;
}

int task_read_text(const struct task *task, const char *name, char *text, size_t size)
{
    AUTO_CLOSE int fd = open_file(task, name);
    ssize_t length = fd < 0 ? fd : procfs_reread(fd, text, size);
    return length < 0 ? (int)length : 0;
}

int task_read_descriptor(const struct task *task, int fd, char link[static PATH_MAX])
{
    char path[48];
    snprintf(path, sizeof(path), "%d/fd/%d", task->tid, fd);
    ssize_t length = readlinkat(task->directory, path, link, PATH_MAX - 1);
    link[MAX(length, 0)] = '\0';
    return length < 0 ? -errno : 0;
}

int task_read_stat(const struct task *task, struct task_stat *stat)
{
    char text[STAT_SIZE];
    int error = task_read_text(task, "stat", text, sizeof(text));
    return error ? error : parse_stat(text, stat);
}

bool task_is_named(struct task *task, const char *name)
{
    char line[TASK_NAME_SIZE + 2];
    return read_file(task, "comm", &task->name_fd, line, sizeof(line)) == 0 &&
           starts_with(line, name) && strcmp(line + strlen(name), "\n") == 0;
}

int task_read_status(const struct task *task, struct task_status *status)
{
    char text[STATUS_SIZE];
    int error = task_read_text(task, "status", text, sizeof(text));
    return error ? error : parse_status(text, status);
}

int pid_read_stat(pid_t pid, struct task_stat *stat)
{
    /* The file of the whole process would add up the times of all its threads. */
    char text[STAT_SIZE];
    ssize_t length = procfs_read(text, sizeof(text), "%d/task/%d/stat", pid, pid);
    return length == -ENOENT ? -ESRCH : length < 0 ? (int)length : parse_stat(text, stat);
}

int pid_read_status(pid_t pid, struct task_status *status)
{
    char text[STATUS_SIZE];
    ssize_t length = procfs_read(text, sizeof(text), "%d/status", pid);
    return length == -ENOENT ? -ESRCH : length < 0 ? (int)length : parse_status(text, status);
}

int task_read_call(struct task *task, struct system_call *call)
{
    char line[256];
    int error = read_file(task, "syscall", &task->call_fd, line, sizeof(line));
    if (error)
        return error;

    *call = (struct system_call){.running = line[0] == 'r', .number = NO_SYSTEM_CALL};
    if (call->running)
        return 0;
    const char *text = line + (line[0] == '-');
    uint64_t number;
    bool good = scan_number(&text, 10, &number);
    if (good && line[0] != '-') {
        call->number = (long)number;
        for (size_t i = 0; i < COUNT_OF(call->args); i++)
            good = good && scan_number(&text, 16, &call->args[i]);
    }
    good = good && scan_number(&text, 16, &call->sp) && scan_number(&text, 16, &call->pc);
    return good ? 0 : -EPROTO;
}

static bool read_schedstat(struct task *task, struct task_counters *counters)
{
    char line[96];
    const char *text = line;
    return read_file(task, "schedstat", &task->counters_fd, line, sizeof(line)) == 0 &&
           scan_number(&text, 10, &counters->run_time) &&
           scan_number(&text, 10, &counters->wait_time) &&
           scan_number(&text, 10, &counters->switches) && counters->switches > 0;
}

int task_read_counters(struct task *task, struct task_counters *counters)
{
    *counters = (struct task_counters){.valid = true};
    if (!task->counters_from_status) {
        if (read_schedstat(task, counters))
            return 0;
        close_descriptor(&task->counters_fd);
    }

    /* Some kernels have no schedstat, and some print zeros in it. */
    char text[STATUS_SIZE];
    struct task_status status;
    int error = read_file(task, "status", &task->counters_fd, text, sizeof(text));
    if (error || (error = parse_status(text, &status)))
        return error;
    /* These switches are counted as a thread leaves the CPU, so they miss one that is on it. */
    *counters = (struct task_counters){.switches = status.switches, .valid = status.state != 'R'};

    /* A thread that has never run has zeros too, so schedstat is tried again until it has run. */
    task->counters_from_status = task->counters_from_status || counters->valid;
    if (!task->counters_from_status)
        close_descriptor(&task->counters_fd);
    return 0;
}

bool task_counters_equal(const struct task_counters *a, const struct task_counters *b)
{
    return a->valid && b->valid && a->switches == b->switches && a->run_time == b->run_time;
}
