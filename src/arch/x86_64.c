#include "arch/cpu.h"

#include "util/alloc.h"

#include <Zydis/Zydis.h>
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
                                    .known = (1U << CPU_REGISTERS) - 1};
}

void cpu_stopped_call(const struct user_regs_struct *r, struct system_call *call, long *result)
{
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

void cpu_set_call_result(struct user_regs_struct *stopped, long result)
{
    stopped->rax = (unsigned long)result;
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
    for (int length = 2; length <= 7; length++) {
        struct instruction call;
        if (end[-length] == 0xff && cpu_decode(end - length, (size_t)length, 0, &call) &&
            call.goes == GOES_CALL && call.length == (unsigned)length)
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

int cpu_goroutine_slot(const struct code_window *code)
{
    /* Perhaps after a load of the thread's base: mov slot+8(%rsp), %rdi; mov 8(%rdi), %rsi; sub */
    for (int at = 0; at + 11 <= CODE_AFTER; at++)
        if (CODE_IS(code, at, "\x48\x8b\x7c\x24") &&
            CODE_IS(code, at + 5, "\x48\x8b\x77\x08\x48\x2b"))
            return code->bytes[CODE_BEFORE + at + 4] - CPU_WORD;
    return -1;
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
        if ((is_fixed && value == function) ||
            (here + 4 + value == function && code[i - 1] != 0xe8) ||
            (code[i - 1] == 0xeb && here + 1 + (uint64_t)(int8_t)code[i] == function))
            return true;
    }
    return false;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static bool is_offset_from(const ZydisDecodedOperand *operand, ZydisRegister base)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == base &&
           operand->mem.index == ZYDIS_REGISTER_NONE;
}

static void add_effect(struct instruction *out, unsigned kind, int64_t amount)
{
    if (out->effect_count < COUNT_OF(out->effects))
        out->effects[out->effect_count++] = (struct effect){kind, amount};
}

/* Returns false unless this is one of the plain ways to move SP and FP. */
static bool decode_move(ZydisMnemonic mnemonic, const ZydisDecodedOperand *to,
                        const ZydisDecodedOperand *from, struct instruction *out)
{
    const ZydisRegister sp = ZYDIS_REGISTER_RSP, fp = ZYDIS_REGISTER_RBP;
    bool mov = mnemonic == ZYDIS_MNEMONIC_MOV, lea = mnemonic == ZYDIS_MNEMONIC_LEA;
    bool by_constant = is_register(to, sp) && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t offset = from->type == ZYDIS_OPERAND_TYPE_MEMORY ? from->mem.disp.value : 0;

    if (by_constant && mnemonic == ZYDIS_MNEMONIC_ADD)
        add_effect(out, SP_ADD, from->imm.value.s);
    else if (by_constant && mnemonic == ZYDIS_MNEMONIC_SUB)
        add_effect(out, SP_ADD, -from->imm.value.s);
    else if (by_constant && mnemonic == ZYDIS_MNEMONIC_AND && from->imm.value.s < 0)
        add_effect(out, SP_ALIGN, -from->imm.value.s);
    else if (is_register(to, sp) && lea && is_offset_from(from, sp))
        add_effect(out, SP_ADD, offset);
    else if (is_register(to, sp) && (mov ? is_register(from, fp) : lea && is_offset_from(from, fp)))
        add_effect(out, SP_FROM_FP, offset);
    else if (is_register(to, fp) && (mov ? is_register(from, sp) : lea && is_offset_from(from, sp)))
        add_effect(out, FP_FROM_SP, offset);
    else if (mov && is_register(to, fp) && is_offset_from(from, sp))
        add_effect(out, FP_LOAD, offset);
    else if (mov && is_offset_from(to, sp) && is_register(from, fp))
        add_effect(out, FP_STORE, to->mem.disp.value);
    return out->effect_count > 0;
}

static void decode_effects(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands,
                           struct instruction *out)
{
    bool names_fp = is_register(&operands[0], ZYDIS_REGISTER_RBP);
    if (in->meta.category == ZYDIS_CATEGORY_PUSH || in->mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        add_effect(out, SP_ADD, -in->operand_width / 8);
        if (names_fp)
            add_effect(out, FP_STORE, 0);
    } else if (in->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        add_effect(out, SP_FROM_FP, 0);
        add_effect(out, FP_LOAD, 0);
        add_effect(out, SP_ADD, CPU_WORD);
    } else if ((in->meta.category == ZYDIS_CATEGORY_POP || in->mnemonic == ZYDIS_MNEMONIC_POPFQ) &&
               !is_register(&operands[0], ZYDIS_REGISTER_RSP)) {
        if (names_fp)
            add_effect(out, FP_LOAD, 0);
        add_effect(out, SP_ADD, in->operand_width / 8);
    } else if (!decode_move(in->mnemonic, &operands[0], &operands[1], out)) {
        for (const ZydisDecodedOperand *o = operands; o < operands + in->operand_count; o++) {
            if (o->type != ZYDIS_OPERAND_TYPE_REGISTER ||
                !(o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
                continue;
            ZydisRegister whole =
                ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, o->reg.value);
            if (whole == ZYDIS_REGISTER_RSP || whole == ZYDIS_REGISTER_RBP)
                add_effect(out, whole == ZYDIS_REGISTER_RSP ? SP_LOST : FP_LOST, 0);
        }
    }
}

static void decode_load(const ZydisDecodedInstruction *in, const ZydisDecodedOperand *operands,
                        struct instruction *out)
{
    for (const ZydisDecodedOperand *o = operands; o < operands + in->operand_count_visible; o++) {
        bool by_sp = is_offset_from(o, ZYDIS_REGISTER_RSP);
        if ((by_sp || is_offset_from(o, ZYDIS_REGISTER_RBP)) &&
            (o->actions & ZYDIS_OPERAND_ACTION_READ)) {
            out->loads.base = by_sp ? LOADS_BY_SP : LOADS_BY_FP;
            out->loads.offset = o->mem.disp.value;
        }
    }
}

bool cpu_decode(const void *code, size_t size, uint64_t address, struct instruction *out)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction in;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &in, operands)))
        return false;

    *out = (struct instruction){.length = in.length};
    bool direct = operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operands[0].imm.is_relative;
    if (direct)
        out->target = address + in.length + operands[0].imm.value.u;
    out->padding = in.mnemonic == ZYDIS_MNEMONIC_NOP || in.mnemonic == ZYDIS_MNEMONIC_INT3;
    decode_load(&in, operands, out);

    if (in.mnemonic == ZYDIS_MNEMONIC_CALL)
        out->goes = GOES_CALL;
    else if (in.mnemonic == ZYDIS_MNEMONIC_RET)
        out->goes = GOES_BACK;
    else if (in.mnemonic == ZYDIS_MNEMONIC_JMP && !direct)
        out->goes = is_offset_from(&operands[0], ZYDIS_REGISTER_RIP) ? GOES_IMPORT : GOES_ANYWHERE;
    else if (direct)
        out->goes = in.mnemonic == ZYDIS_MNEMONIC_JMP ? GOES_JUMP : GOES_BRANCH;
    else if (in.mnemonic == ZYDIS_MNEMONIC_INT3 || in.mnemonic == ZYDIS_MNEMONIC_UD2 ||
             in.mnemonic == ZYDIS_MNEMONIC_HLT)
        out->goes = GOES_NOWHERE;
    else if (in.mnemonic != ZYDIS_MNEMONIC_SYSCALL)
        decode_effects(&in, operands, out);
    return true;
}
