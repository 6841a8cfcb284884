/*
 * On AArch64 the kernel has decided a call's fate before the stop, so pmp sets up a restart itself.
 * It leaves the EINTR if a handler is due, or has just returned. Two cases are missed. A signal
 * that comes in the microseconds after that look no longer interrupts the call. And a handler that
 * ran on an alternate stack, and returns at the very instant of the stop, is noticed only for
 * epoll_wait; another call is then repeated with a wrong first argument.
 */
#include "capture/ptrace/stopped.h"

#include "arch/aarch64_decoder.h"
#include "target/procfs.h"
#include "target/task.h"
#include "util/text.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <ucontext.h>

enum { CALL_NUMBER = 8 };

static uint64_t peek(const struct stopped *stopped, uint64_t address)
{
    return (uint64_t)ptrace(PTRACE_PEEKDATA, stopped->tid, address, NULL);
}

static void set_registers(const struct stopped *stopped, struct user_regs_struct registers)
{
    ptrace(PTRACE_SETREGSET, stopped->tid, NT_PRSTATUS,
           &(struct iovec){&registers, sizeof(registers)});
}

static void set_number(const struct stopped *stopped, int number)
{
    ptrace(PTRACE_SETREGSET, stopped->tid, NT_ARM_SYSTEM_CALL,
           &(struct iovec){&number, sizeof(number)});
}

/* The kernel still has it, and /proc shows it for as long as the thread has a call's number. */
static uint64_t recover_first_argument(const struct stopped *stopped)
{
    AUTO_CLOSE int directory = procfs_open(O_PATH, "%d/task", stopped->tid);
    struct task task;
    struct system_call call;
    task_init(&task, directory, stopped->tid);
    set_number(stopped, (int)stopped->call.number);
    int error = task_read_call(&task, &call);
    set_number(stopped, NO_SYSTEM_CALL);
    task_close(&task);
    return !error && call.number == stopped->call.number ? call.args[0] : UNKNOWN_ARGUMENT;
}

bool stopped_read(struct stopped *stopped)
{
    struct iovec vector = {&stopped->registers, sizeof(stopped->registers)};
    if (ptrace(PTRACE_GETREGSET, stopped->tid, NT_PRSTATUS, &vector) < 0 ||
        vector.iov_len != sizeof(stopped->registers))
        return false;
    cpu_stopped_call(&stopped->registers, peek(stopped, stopped->registers.pc - A64_LENGTH),
                     &stopped->call, &stopped->result);
    if (stopped->call.number != NO_SYSTEM_CALL && stopped->result == -EINTR && !stopped->is_at_call)
        stopped->call.args[0] = recover_first_argument(stopped);
    return true;
}

/*
 * A thread that is just back from a handler has the same registers, but its EINTR is its own, and
 * the first argument is that of the return. The handler's frame is then still below SP, unless it
 * ran on another stack. Those leave a descriptor that is none of epoll's.
 */
static bool is_back_from_handler(const struct stopped *stopped)
{
    const struct user_regs_struct *r = &stopped->registers;
    uint64_t record = r->sp - 2UL * CPU_WORD,
             frame = record - sizeof(siginfo_t) - sizeof(ucontext_t);
    if (peek(stopped, record + CPU_WORD) == r->regs[CPU_LINK] &&
        peek(stopped, frame + cpu_signal_slot(CPU_SP)) == r->sp &&
        peek(stopped, frame + cpu_signal_slot(CPU_PC)) == r->pc)
        return true;
    char link[PATH_MAX];
    return starts_with(syscall_name(stopped->call.number), "epoll_") &&
           (procfs_readlink(link, "%d/fd/%d", stopped->tid, (int)stopped->call.args[0]) ||
            strcmp(link, "anon_inode:[eventpoll]") != 0);
}

static bool has_handler_due(const struct stopped *stopped)
{
    struct task_status status;
    uint64_t delivered = stopped->signal ? UINT64_C(1) << (stopped->signal - 1) : 0;
    return pid_read_status(stopped->tid, &status) ||
           ((status.due_signals | delivered) & status.caught_signals);
}

enum mending stopped_mend(const struct stopped *stopped, long result)
{
    struct user_regs_struct mended = stopped->registers;
    if (stopped->is_at_call) { /* this early, the kernel will still look at it */
        mended.regs[0] = (uint64_t)result;
    } else if (stopped->result == -ERESTART_RESTARTBLOCK) {
        return MENDED_AT_ENTRY;
    } else if (stopped->call.args[0] == UNKNOWN_ARGUMENT || is_back_from_handler(stopped) ||
               has_handler_due(stopped)) {
        return NOT_MENDED;
    } else {
        mended.regs[0] = stopped->call.args[0];
        mended.pc -= A64_LENGTH;
    }
    set_registers(stopped, mended);
    return MENDED;
}

void stopped_call_anew(const struct stopped *stopped, long number)
{
    if (stopped->call.number != SYS_restart_syscall)
        return;
    struct user_regs_struct mended = stopped->registers;
    mended.regs[CALL_NUMBER] = (uint64_t)number;
    set_number(stopped, (int)number); /* before any filter sees it */
    set_registers(stopped, mended);
}

void stopped_resume_at(const struct stopped *stopped, uint64_t pc)
{
    struct user_regs_struct registers = stopped->registers;
    registers.pc = pc;
    set_registers(stopped, registers);
}
