#include "arch/cpu.h"

#include "arch/x86_64_decoder.h"
#include "util/alloc.h"

#include <string.h>
#include <ucontext.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

const uint8_t cpu_kept[CPU_KEPT] = {RIP, RSP, RBP, RBX, R12, R13, R14, R15};

void cpu_from_call(const struct system_call *call, struct registers *registers)
{
    static const uint8_t arguments[] = {RDI, RSI, RDX, R10, R8, R9};
    *registers = (struct registers){0};
    register_set(registers, RSP, call->sp);
    register_set(registers, RIP, call->pc);
    for (size_t i = 0; call->number != NO_SYSTEM_CALL && i < COUNT_OF(arguments); i++)
        register_set(registers, arguments[i], call->args[i]);
}

void cpu_from_ptrace(const struct user_regs_struct *r, struct registers *registers)
{
    *registers = (struct registers){.value = {r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi,
                                              r->rbp, r->rsp, r->r8, r->r9, r->r10, r->r11, r->r12,
                                              r->r13, r->r14, r->r15, r->rip},
                                    .known = CPU_ALL_KNOWN};
}

void cpu_stopped_call(const struct user_regs_struct *r, uint64_t code, struct system_call *call,
                      long *result)
{
    (void)code;
    /* `syscall` leaves the PC in rcx. `int 0x80` does not, and it numbers the calls differently. */
    bool in_call = (long)r->orig_rax >= 0 && r->rcx == r->rip;
    *call = (struct system_call){.number = in_call ? (long)r->orig_rax : NO_SYSTEM_CALL,
                                 .args = {r->rdi, r->rsi, r->rdx, r->r10, r->r8, r->r9},
                                 .sp = r->rsp,
                                 .pc = r->rip};
    *result = (long)r->rax;
}

uint64_t cpu_thread_pointer(const struct user_regs_struct *stopped)
{
    return stopped->fs_base;
}

void cpu_from_kernel(const void *saved, struct user_regs_struct *registers,
                     struct system_call *call, long *result)
{
    *registers = (struct user_regs_struct){0};
    memcpy(registers, saved, offsetof(struct user_regs_struct, fs_base));
    cpu_stopped_call(registers, 0, call, result);
}

static int32_t int32_at(const unsigned char *bytes)
{
    int32_t value;
    memcpy(&value, bytes, sizeof(value));
    return value;
}

#define CODE_IS(code, offset, pattern)                                                             \
    (memcmp((code)->bytes + CODE_BEFORE + (offset), pattern, sizeof(pattern) - 1) == 0)

bool cpu_follows_indirect_call(const struct code_window *code)
{
    const unsigned char *end = code->bytes + CODE_BEFORE;
    /* This is asked of every new return address, and the decoder would be too slow for that. */
    for (size_t length = 1; length <= 6; length++) {
        const unsigned char *modrm = end - length;
        if (modrm[-1] == 0xff && (*modrm & 0x38) == 0x10 &&
            x86_operand_length(modrm, length) == length)
            return true;
    }
    return false;
}

uint64_t cpu_follows_direct_call(const struct code_window *code)
{
    const unsigned char *end = code->bytes + CODE_BEFORE;
    return end[-5] == 0xe8 ? code->address + (uint64_t)(int64_t)int32_at(end - 4) : 0;
}

long cpu_call_number(const struct code_window *code)
{
    /* mov $number, %eax; syscall */
    bool spelled = CODE_IS(code, -7, "\xb8") && CODE_IS(code, -4, "\0\0\x0f\x05");
    return spelled ? int32_at(code->bytes + CODE_BEFORE - 6) : -1;
}

bool cpu_is_cancellable_call(const unsigned char *code, size_t size)
{
    /* It moves each argument down by two places, the first into %r11 and the second into %rax. */
    static const char moves[] =
        "\x49\x89\xfb\x48\x89\xf0\x48\x89\xd7\x48\x89\xce\x4c\x89\xc2\x4d\x89\xca";
    enum { WITHIN = 40 };
    return memmem(code, MIN(size, WITHIN), moves, sizeof(moves) - 1) != NULL;
}

bool cpu_is_stack_base(const struct code_window *code)
{
    /* musl's clone: xor %ebp, %ebp; pop %rdi; call *%r9 */
    if (CODE_IS(code, -6, "\x31\xed\x5f\x41\xff\xd1"))
        return true;
    /* glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi */
    return CODE_IS(code, 0, "\x48\x89\xdc\x48\x8b\x3c\x24") ||
           CODE_IS(code, 0, "\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24");
}

bool cpu_is_signal_return(const struct code_window *code)
{
    /* mov $__NR_rt_sigreturn, %rax; syscall */
#define SIGNAL_RETURN "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"
    return CODE_IS(code, 0, SIGNAL_RETURN) || CODE_IS(code, -7, SIGNAL_RETURN) ||
           CODE_IS(code, -9, SIGNAL_RETURN);
}

size_t cpu_signal_slot(unsigned number)
{
    static const uint8_t slots[CPU_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    return offsetof(ucontext_t, uc_mcontext.gregs) + slots[number] * sizeof(greg_t);
}

bool cpu_takes_address(const unsigned char *code, size_t size, uint64_t address, uint64_t function,
                       bool is_fixed)
{
    /* Every offset is tried, so a chance match errs on the safe side. */
    for (size_t i = 1; i + 4 <= size; i++) {
        uint64_t here = address + i, value = (uint64_t)(int64_t)int32_at(code + i);
        /* A distance comes after a jump, a branch, or the mark of a PC-relative operand. */
        bool is_distance = code[i - 1] == 0xe9 || (code[i - 1] & 0xc7) == 5 ||
                           (i > 1 && code[i - 2] == 0x0f && (code[i - 1] & 0xf0) == 0x80);
        if ((is_fixed && value == function) || (is_distance && here + 4 + value == function) ||
            (code[i - 1] == 0xeb && here + 1 + (uint64_t)(int8_t)code[i] == function))
            return true;
    }
    return false;
}

void cpu_from_perf(const uint64_t sampled[static CPU_REGISTERS], struct registers *registers)
{
    /* Perf's order is ax, bx, cx, dx, si, di, bp, sp, ip, and r8 to r15. */
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < CPU_REGISTERS; i++)
        registers->value[numbers[i]] = sampled[i];
    registers->known = CPU_ALL_KNOWN;
}

bool cpu_follows_system_call(const struct code_window *code)
{
    return memcmp(code->bytes + CODE_BEFORE - 2, "\x0f\x05", 2) == 0;
}
