#include "target/command.h"

#include "util/alloc.h"
#include "util/clock.h"
#include "util/interrupt.h"
#include "util/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t command_start(char *const argv[], bool (*prepare)(void))
{
    int report[2];
    if (pipe2(report, O_CLOEXEC) < 0)
        return -errno;
    AUTO_CLOSE int from_child = report[0];

    /* While SIGCHLD is ignored, the kernel throws a child's status away. */
    sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGCHLD, inherited);
        if (!prepare || prepare())
            execvp(argv[0], argv);
        int error = errno;
        _exit(write(report[1], &error, sizeof(error)) < 0 ? 126 : 127);
    }
    int error = errno;
    close(report[1]);
    if (child < 0)
        return -error;
    if (read(from_child, &error, sizeof(error)) != sizeof(error))
        return child;
    command_wait(child);
    return -error;
}

int command_report_failure(const char *name, int cause)
{
    message_error("cannot run %s: %s", name, strerror(-cause));
    return cause == -ENOENT ? 127 : 126;
}

bool command_has_ended(pid_t child)
{
    siginfo_t info = {0};
    if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) < 0)
        return true;
    /* A stop for the sampler is reported here too. */
    return info.si_pid && info.si_code != CLD_TRAPPED;
}

int command_wait(pid_t child)
{
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            return 1;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

int command_await(pid_t child, int status)
{
    for (int64_t grace = SECOND; !command_has_ended(child); clock_sleep(10 * MILLISECOND)) {
        grace -= interrupt_requested() ? 10 * MILLISECOND : 0;
        if (grace <= 0) {
            message_warn("the command is left running, as process %d", child);
            return status;
        }
    }
    int own = command_wait(child);
    return own ? own : status;
}
