#include "capture/ptrace/launch.h"

#include "capture/ptrace/stopped.h"
#include "target/command.h"
#include "util/alloc.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static bool ask_to_be_traced(void)
{
    return ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0;
}

/* Other signals are passed on. Returns false if the child has ended. */
static bool await_trap(pid_t child)
{
    for (int status; waitpid(child, &status, 0) == child && WIFSTOPPED(status);) {
        if (WSTOPSIG(status) == SIGTRAP)
            return true;
        ptrace(PTRACE_CONT, child, NULL, (long)WSTOPSIG(status));
    }
    return false;
}

static uint64_t entry_of(pid_t child)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/auxv", child);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (Elf64_auxv_t item; fd >= 0 && read(fd, &item, sizeof(item)) == sizeof(item);)
        if (item.a_type == AT_ENTRY)
            return item.a_un.a_val;
    return 0;
}

pid_t launch_held(char *const argv[])
{
    pid_t child = command_start(argv, ask_to_be_traced);
    if (child < 0 || !await_trap(child))
        return child < 0 ? child : -ENOEXEC;
    /* A program with 32-bit registers stays at its exec, and is refused later. */
    struct stopped stopped = {.tid = child};
    uint64_t entry = stopped_read(&stopped) ? entry_of(child) : 0;
    long code = ptrace(PTRACE_PEEKTEXT, child, entry, NULL), trapped = code;
    memcpy(&trapped, &(uint32_t){CPU_TRAP}, CPU_TRAP_SIZE);
    if (!entry || ptrace(PTRACE_POKETEXT, child, entry, trapped) < 0)
        return child;
    ptrace(PTRACE_CONT, child, NULL, NULL);
    if (!await_trap(child))
        return -ELIBACC;
    ptrace(PTRACE_POKETEXT, child, entry, code);
    if (stopped_read(&stopped))
        stopped_resume_at(&stopped, entry);
    return child;
}

void launch_release(pid_t child)
{
    ptrace(PTRACE_DETACH, child, NULL, NULL);
}

void launch_cancel(pid_t child)
{
    kill(child, SIGKILL);
    command_wait(child);
}
