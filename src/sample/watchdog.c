#include "sample/watchdog.h"

#include "target/command.h"
#include "target/procfs.h"
#include "util/interrupt.h"

#include <fcntl.h>
#include <signal.h>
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

static void stay_for_good(int number)
{
    (void)number;
    for (;;)
        pause();
}

void watchdog_fence(pthread_t thread)
{
    struct sigaction action = {.sa_handler = stay_for_good};
    sigfillset(&action.sa_mask);
    sigaction(FENCE_SIGNAL, &action, NULL);
    pthread_kill(thread, FENCE_SIGNAL);
}

__attribute__((noreturn)) static void pass_on_status(pid_t child, pid_t command)
{
    int status = command_wait(child);
    _exit(command ? command_await(command, status) : status);
}

void watchdog_leave_stuck_thread(pid_t command)
{
    pid_t child = fork();
    if (child <= 0)
        return;
    char name[] = "pmp",
         *variable = xasprintf(VARIABLE "=%d %d %d", child, command, interrupt_requested());
    execve("/proc/self/exe", (char *[]){name, NULL}, (char *[]){variable, NULL});
    pass_on_status(child, command);
}

void watchdog_await_child(void)
{
    char *rest = getenv(VARIABLE);
    if (!rest)
        return;
    pid_t child = (pid_t)strtol(rest, &rest, 10), command = (pid_t)strtol(rest, &rest, 10);
    if (child <= 0 || command < 0)
        return;
    if (command) {
        interrupt_catch();
        interrupt_leave_terminal_to_child();
        if (strtol(rest, NULL, 10))
            raise(SIGTERM);
    }
    pass_on_status(child, command);
}
