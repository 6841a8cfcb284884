#include "sample/watchdog.h"

#include "target/command.h"
#include "target/procfs.h"
#include "util/parse.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define VARIABLE "PMP_AWAITED_CHILD"

/* For how many ticks a round may be blocked: as a rule; and if it is urgent. */
enum { PATIENCE = 100, SHORT_PATIENCE = 10 };

bool watchdog_finds_stuck(struct watchdog *watchdog, pid_t tid, bool is_urgent)
{
    int64_t now = clock_now();
    if (now < watchdog->next_check)
        return false;
    watchdog->next_check = now + WATCHDOG_TICK / 2;

    struct task_counters before = watchdog->counters;
    struct task_stat stat = {.state = 'R'};
    if (tid) {
        struct task task;
        AUTO_CLOSE int directory = procfs_open(O_PATH, "self/task");
        task_init(&task, directory, tid);
        task_read_stat(&task, &stat);
        task_read_counters(&task, &watchdog->counters);
        task_close(&task);
    }
    bool blocked = stat.state != 'R' && task_counters_equal(&before, &watchdog->counters);
    watchdog->ticks = blocked ? watchdog->ticks + 1 : 0;
    return watchdog->ticks >= (is_urgent ? SHORT_PATIENCE : PATIENCE);
}

void watchdog_leave_stuck_thread(void)
{
    pid_t child = fork();
    if (child <= 0)
        return;
    char name[] = "pmp", *variable = xasprintf(VARIABLE "=%d", child);
    execve("/proc/self/exe", (char *[]){name, NULL}, (char *[]){variable, NULL});
    _exit(command_wait(child));
}

void watchdog_await_child(void)
{
    const char *value = getenv(VARIABLE);
    uint64_t child;
    if (value && parse_count(value, INT_MAX, &child) == 0)
        _exit(command_wait((pid_t)child));
}
