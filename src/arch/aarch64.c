#include "arch/cpu.h"

#include "arch/aarch64_decoder.h"
#include "util/alloc.h"

#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { CALL_NUMBER = 8 };
/* What the kernel saves after the registers that ptrace shows. */
enum { SAVED_FIRST_ARGUMENT = 34, SAVED_CALL = 35 };

const uint8_t cpu_kept[CPU_KEPT] = {CPU_PC, CPU_SP, CPU_FP, CPU_LINK, 19, 20, 21,
                                    22,     23,     24,     25,       26, 27, 28};

void cpu_from_call(const struct system_call *call, struct registers *registers)
{
    *registers = (struct registers){0};
    register_set(registers, CPU_SP, call->sp);
    register_set(registers, CPU_PC, call->pc);
    for (unsigned i = 0; call->number != NO_SYSTEM_CALL && i < COUNT_OF(call->args); i++)
        register_set(registers, i, call->args[i]);
}

void cpu_from_ptrace(const struct user_regs_struct *stopped, struct registers *registers)
{
    memcpy(registers->value, stopped, sizeof(registers->value));
    registers->known = CPU_ALL_KNOWN;
}

static struct system_call call_in(const struct user_regs_struct *r, long number)
{
    return (struct system_call){
        .number = number,
        .args = {r->regs[0], r->regs[1], r->regs[2], r->regs[3], r->regs[4], r->regs[5]},
        .sp = r->sp,
        .pc = r->pc};
}

/*
 * Before a stop, the kernel forgets the call. One that is to go on has its PC and its first
 * argument put back, whichever way it will do so. One that has ended has its result in place of
 * that argument.
 */
void cpu_stopped_call(const struct user_regs_struct *stopped, uint64_t code,
                      struct system_call *call, long *result)
{
    bool goes_on = code >> 32 == A64_SVC, has_ended = (uint32_t)code == A64_SVC;
    *call =
        call_in(stopped, goes_on || has_ended ? (int)stopped->regs[CALL_NUMBER] : NO_SYSTEM_CALL);
    *result = goes_on ? -ERESTART_RESTARTBLOCK : (long)stopped->regs[0];
    if (goes_on)
        call->pc += A64_LENGTH;
    else
        call->args[0] = UNKNOWN_ARGUMENT;
}

void cpu_from_kernel(const void *saved, struct user_regs_struct *registers,
                     struct system_call *call, long *result)
{
    const uint64_t *words = saved;
    memcpy(registers, saved, sizeof(*registers));
    *call = call_in(registers, (int32_t)words[SAVED_CALL]);
    call->args[0] = words[SAVED_FIRST_ARGUMENT];
    *result = (long)registers->regs[0];
}

uint64_t cpu_thread_pointer(const struct user_regs_struct *stopped)
{
    (void)stopped;
    return 0;
}

static uint32_t word_at(const struct code_window *code, int index)
{
    return code->address % A64_LENGTH ? 0 : a64_at(code->bytes + CODE_BEFORE, index);
}

bool cpu_follows_indirect_call(const struct code_window *code)
{
    return a64_is_indirect_call(word_at(code, -1));
}

uint64_t cpu_follows_direct_call(const struct code_window *code)
{
    int64_t distance;
    return a64_is_direct_call(word_at(code, -1)) && a64_read_branch(word_at(code, -1), &distance)
               ? code->address - A64_LENGTH + (uint64_t)distance
               : 0;
}

long cpu_call_number(const struct code_window *code)
{
    int64_t unused;
    for (int i = -2; word_at(code, -1) == A64_SVC && i >= -CODE_BEFORE / A64_LENGTH; i--) {
        uint32_t word = word_at(code, i);
        if ((word & 0x7fe0001f) == (0x52800000 | CALL_NUMBER))
            return a64_bits(word, 5, 16);
        if ((a64_written(word) >> CALL_NUMBER & 1) || a64_read_branch(word, &unused) ||
            a64_is_return(word))
            break;
    }
    return -1;
}

bool cpu_is_cancellable_call(const unsigned char *code, size_t size)
{
    /* It moves each argument down by two places, and the second into x8. */
    static const uint32_t moves[] = {0xaa0103e8, 0xaa0203e0, 0xaa0303e1, 0xaa0403e2, 0xaa0503e3};
    enum { WITHIN = 40 };
    return memmem(code, MIN(size, WITHIN), moves, sizeof(moves)) != NULL;
}

bool cpu_is_stack_base(const struct code_window *code)
{
    /* musl's clone: ldp x1, x0, [sp], #16; blr x1 */
    if (word_at(code, -2) == 0xa8c103e1 && word_at(code, -1) == 0xd63f0020)
        return true;
    /* glibc's __startcontext, perhaps after a hint: mov x0, x19; cbz or cbnz x0 */
    int first = (word_at(code, 0) & 0xfffff01f) == A64_NOP;
    return !a64_is_direct_call(word_at(code, -1)) && !cpu_follows_indirect_call(code) &&
           word_at(code, first) == 0xaa1303e0 &&
           (word_at(code, first + 1) & 0xfe00001f) == 0xb4000000;
}

bool cpu_is_signal_return(const struct code_window *code)
{
    for (int i = -2; i <= 0; i++)
        if (word_at(code, i) == (0xd2800000 | SYS_rt_sigreturn << 5 | CALL_NUMBER) &&
            word_at(code, i + 1) == A64_SVC)
            return true;
    return false;
}

size_t cpu_signal_slot(unsigned number)
{
    return sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs) + (size_t)number * CPU_WORD;
}

bool cpu_takes_address(const unsigned char *code, size_t size, uint64_t address, uint64_t function,
                       bool is_fixed)
{
    /* Code makes an address from a page and an offset, in instructions that can be far apart. A
     * pair that matches by chance errs on the safe side. */
    bool has_page = is_fixed, has_offset = false;
    for (size_t i = 0; i < size / A64_LENGTH; i++) {
        uint32_t word = a64_at(code, (ptrdiff_t)i);
        uint64_t here = address + i * A64_LENGTH, value;
        unsigned to, from;
        int64_t amount;
        if (a64_read_branch(word, &amount) && !a64_is_direct_call(word) &&
            here + (uint64_t)amount == function)
            return true;
        if (a64_read_address(word, here, &value)) {
            if (value == function)
                return true;
            has_page |= value == function - function % 4096;
        }
        has_offset |= a64_read_addition(word, &to, &from, &amount) && from < A64_FP &&
                      (uint64_t)amount == function % 4096;
    }
    return has_page && has_offset;
}

void cpu_from_perf(const uint64_t sampled[static CPU_REGISTERS], struct registers *registers)
{
    memcpy(registers->value, sampled, sizeof(registers->value));
    registers->known = CPU_ALL_KNOWN;
}

bool cpu_follows_system_call(const struct code_window *code)
{
    return memcmp(code->bytes + CODE_BEFORE - A64_LENGTH, &(uint32_t){A64_SVC}, A64_LENGTH) == 0;
}
