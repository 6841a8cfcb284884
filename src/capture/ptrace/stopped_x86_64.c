#include "capture/ptrace/stopped.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

bool stopped_read(struct stopped *stopped)
{
    struct iovec vector = {&stopped->registers, sizeof(stopped->registers)};
    if (ptrace(PTRACE_GETREGSET, stopped->tid, NT_PRSTATUS, &vector) < 0 ||
        vector.iov_len != sizeof(stopped->registers))
        return false;
    cpu_stopped_call(&stopped->registers, 0, &stopped->call, &stopped->result);
    return true;
}

static void set_registers(const struct stopped *stopped, struct user_regs_struct registers)
{
    ptrace(PTRACE_SETREGSET, stopped->tid, NT_PRSTATUS,
           &(struct iovec){&registers, sizeof(registers)});
}

/* The kernel looks at the result only after the stop, so it does the rest. */
enum mending stopped_mend(const struct stopped *stopped, long result)
{
    struct user_regs_struct mended = stopped->registers;
    mended.rax = (unsigned long)result;
    set_registers(stopped, mended);
    return MENDED;
}

void stopped_call_anew(const struct stopped *stopped, long number)
{
    (void)stopped, (void)number;
}

void stopped_resume_at(const struct stopped *stopped, uint64_t pc)
{
    struct user_regs_struct registers = stopped->registers;
    registers.rip = pc;
    set_registers(stopped, registers);
}
