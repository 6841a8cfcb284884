#include "capture/ptrace/launch.h"

#include "capture/ptrace/stopped.h"
#include "target/command.h"
#include "util/alloc.h"

#include <elf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static bool ask_to_be_traced(void)
{
    return ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0;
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

/* A breakpoint at the program's entry. */
struct trap {
    uint64_t address;
    long code; /* that was there */
};

/* A program with 32-bit registers gets none. It stays at its exec, and is refused later. */
static bool set_trap(pid_t child, struct trap *trap)
{
    struct stopped stopped = {.tid = child};
    trap->address = stopped_read(&stopped) ? entry_of(child) : 0;
    long trapped = trap->code = ptrace(PTRACE_PEEKTEXT, child, trap->address, NULL);
    memcpy(&trapped, &(uint32_t){CPU_TRAP}, CPU_TRAP_SIZE);
    return trap->address && ptrace(PTRACE_POKETEXT, child, trap->address, trapped) == 0;
}

static void release_fork(pid_t child, const struct trap *trap)
{
    unsigned long forked;
    if (ptrace(PTRACE_GETEVENTMSG, child, NULL, &forked) < 0 ||
        waitpid((pid_t)forked, NULL, __WALL) < 0)
        return;
    ptrace(PTRACE_POKETEXT, forked, trap->address, trap->code);
    ptrace(PTRACE_DETACH, forked, NULL, NULL);
}

/* Returns false if it has stopped elsewhere. */
static bool leave_trap(pid_t child, const struct trap *trap)
{
    struct stopped stopped = {.tid = child};
    struct registers registers;
    if (!stopped_read(&stopped))
        return false;
    cpu_from_ptrace(&stopped.registers, &registers);
    if (registers.value[CPU_PC] - trap->address > CPU_TRAP_SIZE)
        return false;
    ptrace(PTRACE_POKETEXT, child, trap->address, trap->code);
    stopped_resume_at(&stopped, trap->address);
    return true;
}

/* On the way, the libraries' constructors run. They can fork, call exec or get signals. */
pid_t launch_held(char *const argv[])
{
    pid_t child = command_start(argv, ask_to_be_traced);
    struct trap trap = {0};
    for (siginfo_t info; child > 0;) {
        if (waitid(P_PID, (id_t)child, &info, WEXITED | WNOWAIT) < 0 || info.si_code != CLD_TRAPPED)
            return child;
        int event = info.si_status >> 8, signal = info.si_status & 0xff;
        if (event == PTRACE_EVENT_FORK) {
            release_fork(child, &trap);
        } else if (event == PTRACE_EVENT_EXEC || (signal == SIGTRAP && !trap.address)) {
            ptrace(PTRACE_SETOPTIONS, child, NULL, PTRACE_O_TRACEEXEC | PTRACE_O_TRACEFORK);
            if (!set_trap(child, &trap))
                return child;
        } else if (signal == SIGTRAP && leave_trap(child, &trap)) {
            return child;
        } else {
            ptrace(PTRACE_CONT, child, NULL, (long)signal);
            continue;
        }
        ptrace(PTRACE_CONT, child, NULL, NULL);
    }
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
