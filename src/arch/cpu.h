/* All that pmp needs to know about a CPU. The files named after each CPU implement it. */
#pragma once

#include "arch/syscalls.h"

#include <stddef.h>
#include <sys/user.h>

/*
 * Registers have DWARF's numbers. A call pushes CPU_PUSHED bytes; if none, it leaves its return
 * address in CPU_LINK, which the callee may sign before it saves it. A frame can use CPU_RED_ZONE
 * bytes below SP.
 */
#if defined __x86_64__
enum { CPU_FP = 6, CPU_SP = 7, CPU_PC = 16, CPU_REGISTERS = 17, CPU_KEPT = 8 };
enum { CPU_PUSHED = 8, CPU_LINK = CPU_REGISTERS };
enum { CPU_TRAP_SIZE = 1 };
#define CPU_TRAP 0xcc               /* int3 */
#define CPU_PERF_REGISTERS 0xff01ff /* all but the flags and the segments */
#define CPU_NAME "x86-64"
#define CPU_ELF_MACHINE EM_X86_64
#define CPU_ELF_IMPORT R_X86_64_GLOB_DAT
#elif defined __aarch64__
enum { CPU_FP = 29, CPU_SP = 31, CPU_PC = 32, CPU_REGISTERS = 33, CPU_KEPT = 14 };
enum { CPU_PUSHED = 0, CPU_LINK = 30 };
enum { CPU_TRAP_SIZE = 4 };
#define CPU_TRAP 0xd42000a0 /* brk 5, as a uprobe has it */
#define CPU_PERF_REGISTERS CPU_ALL_KNOWN
#define CPU_NAME "AArch64"
#define CPU_ELF_MACHINE EM_AARCH64
#define CPU_ELF_IMPORT R_AARCH64_GLOB_DAT
#else
#error "pmp unwinds only x86-64 and AArch64"
#endif
enum { CPU_WORD = 8, CPU_RED_ZONE = 128, CPU_LONGEST_INSTRUCTION = 16 };
enum { CPU_HAS_LINK = !CPU_PUSHED };
#define CPU_ALL_KNOWN ((UINT64_C(1) << CPU_REGISTERS) - 1)

/* The registers that unwinding recovers: PC, SP, FP, any link register, and the callee-saved. */
extern const uint8_t cpu_kept[CPU_KEPT];
enum { KEPT_PC, KEPT_SP, KEPT_FP, KEPT_LINK };

struct registers {
    uint64_t value[CPU_REGISTERS];
    uint64_t known; /* a bit for each */
};

static inline bool register_known(const struct registers *registers, unsigned number)
{
    return number < CPU_REGISTERS && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT64_C(1) << number;
}

void cpu_from_call(const struct system_call *call, struct registers *registers);
void cpu_from_ptrace(const struct user_regs_struct *stopped, struct registers *registers);
void cpu_from_perf(const uint64_t sampled[static CPU_REGISTERS], struct registers *registers);
/* The system call that a stopped thread is leaving, if any, and its result so far. A CPU with a
 * link register needs `code`, the eight bytes around the PC. */
void cpu_stopped_call(const struct user_regs_struct *stopped, uint64_t code,
                      struct system_call *call, long *result);
/* The same from the kernel's own record of a thread's registers, which BPF copies. */
void cpu_from_kernel(const void *saved, struct user_regs_struct *registers,
                     struct system_call *call, long *result);
/* The address of the thread's own data in libc; or 0, if that is not among these registers. */
uint64_t cpu_thread_pointer(const struct user_regs_struct *stopped);

/* The code around an address: bytes[CODE_BEFORE] is the byte there. What was unreadable is 0. */
enum { CODE_BEFORE = 24, CODE_AFTER = 24 };
struct code_window {
    uint64_t address;
    unsigned char bytes[CODE_BEFORE + CODE_AFTER];
};

/* Whether an indirect call ends at the address. The same bytes can pass for a direct one too. */
bool cpu_follows_indirect_call(const struct code_window *code);
/* Where the direct call that ends at the address leads, or 0 if there is none. */
uint64_t cpu_follows_direct_call(const struct code_window *code);
/* The number of the system call that ends at the address, if the code spells it out; or -1. */
long cpu_call_number(const struct code_window *code);
/* Whether a system call's instruction ends at the address. */
bool cpu_follows_system_call(const struct code_window *code);
/* Whether a function's code is glibc's __syscall_cancel_arch, which is written in assembly. */
bool cpu_is_cancellable_call(const unsigned char *code, size_t size);
/* Whether this is where a thread or a context begins, in a libc that has no table to say so. */
bool cpu_is_stack_base(const struct code_window *code);
/* Whether this is the code that a signal handler returns to. */
bool cpu_is_signal_return(const struct code_window *code);
/* How far above the SP of that code the kernel saved a register. */
size_t cpu_signal_slot(unsigned number);
/* Whether code at `address` might use `function` other than by calling it. Only code that is always
 * loaded at one place can spell an address out. */
bool cpu_takes_address(const unsigned char *code, size_t size, uint64_t address, uint64_t function,
                       bool is_fixed);
