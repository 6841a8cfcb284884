/* The instructions that compilers use for switches, tables and tests of bits on x86-64. */
#include "arch/evaluate.h"

#include "arch/x86_64_decoder.h"
#include "util/alloc.h"

enum { RAX, RSP, RBP, RDI, RSI };
static const x86_reg general[] = {X86_REG_RAX, X86_REG_RSP, X86_REG_RBP, X86_REG_RDI,
                                  X86_REG_RSI, X86_REG_RBX, X86_REG_RCX, X86_REG_RDX,
                                  X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
                                  X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15};

static uint64_t *register_of(struct evaluation *cpu, unsigned name)
{
    size_t place = 0;
    while (place < COUNT_OF(general) && general[place] != x86_whole_register(name))
        place++;
    cpu->failed |= place == COUNT_OF(general) || name == X86_REG_AH || name == X86_REG_BH ||
                   name == X86_REG_CH || name == X86_REG_DH;
    return &cpu->registers[place];
}

static uint64_t address_of(struct evaluation *cpu, const x86_op_mem *memory)
{
    uint64_t base = memory->base == X86_REG_RIP ? cpu->pc
                    : memory->base              ? *register_of(cpu, memory->base)
                                                : 0,
             index = memory->index ? *register_of(cpu, memory->index) : 0;
    return base + index * (uint64_t)memory->scale + (uint64_t)memory->disp;
}

static uint64_t get(struct evaluation *cpu, const cs_x86_op *operand)
{
    /* A function only compares its stack's canary with a copy of it, so any value will do. */
    enum { CANARY = 0x28 };
    if (operand->type == X86_OP_MEM && operand->mem.segment) {
        cpu->failed |= operand->mem.base || operand->mem.disp != CANARY;
        return 0;
    }
    return operand->type == X86_OP_IMM ? (uint64_t)operand->imm
           : operand->type == X86_OP_REG
               ? low_bytes(*register_of(cpu, operand->reg), operand->size)
               : evaluation_load(cpu, address_of(cpu, &operand->mem), operand->size);
}

/* A write of four bytes clears the rest of its register, and a shorter one does not. */
static void set(struct evaluation *cpu, const cs_x86_op *operand, uint64_t value)
{
    if (operand->type == X86_OP_MEM) {
        evaluation_store(cpu, address_of(cpu, &operand->mem), value, operand->size);
        return;
    }
    uint64_t *whole = register_of(cpu, operand->reg);
    *whole = (operand->size < 4 ? *whole - low_bytes(*whole, operand->size) : 0) |
             low_bytes(value, operand->size);
}

static void push(struct evaluation *cpu, uint64_t value)
{
    evaluation_store(cpu, cpu->registers[RSP] -= sizeof(value), value, sizeof(value));
}

static uint64_t pop(struct evaluation *cpu)
{
    cpu->registers[RSP] += sizeof(uint64_t);
    return evaluation_load(cpu, cpu->registers[RSP] - sizeof(uint64_t), sizeof(uint64_t));
}

uint64_t *cpu_begin_call(struct evaluation *cpu, const uint64_t arguments[2])
{
    cpu->registers[RDI] = arguments[0];
    cpu->registers[RSI] = arguments[1];
    cpu->registers[RSP] = EVALUATION_TOP;
    push(cpu, EVALUATION_TOP);
    return &cpu->registers[RAX];
}

/* A jump, a move or a set on a condition, which is in the low bits of its opcode. */
static bool execute_conditional(struct evaluation *cpu, const cs_x86 *x86)
{
    enum { IF_OVERFLOW = 6, PARITY = 5 };
    static const unsigned tests[] = {IF_OVERFLOW,     IF_NOT_BELOW + 1, IF_EQUAL,
                                     IF_ABOVE + 1,    IF_NEGATIVE,      0,
                                     IF_NOT_LESS + 1, IF_GREATER + 1};
    unsigned code = x86->opcode[0] == 0x0f ? 0x100U | x86->opcode[1] : x86->opcode[0],
             row = code >> 4;
    if ((row != 0x07 && row != 0x18 && row != 0x14 && row != 0x19) || code / 2 % 8 == PARITY)
        return false;
    bool holds = evaluation_holds(cpu, tests[code / 2 % 8] ^ (code & 1));
    if (row == 0x19)
        set(cpu, x86->operands, holds);
    else if (row == 0x14)
        set(cpu, x86->operands, get(cpu, x86->operands + holds));
    else if (holds)
        cpu->pc = get(cpu, x86->operands);
    return true;
}

static bool execute_arithmetic(struct evaluation *cpu, unsigned id, const cs_x86 *x86)
{
    if (!x86->op_count)
        return false;
    const cs_x86_op *to = x86->operands, *last = to + x86->op_count - 1;
    unsigned size = to->size;
    uint64_t a = get(cpu, x86->op_count == 3 ? to + 1 : to),
             b = x86->op_count == 1 ? 1 : get(cpu, last), shift = b & (size == 8 ? 63 : 31), result;
    switch (id) {
    case X86_INS_CMP:
    case X86_INS_SUB:
    case X86_INS_DEC:
        result = evaluation_compare(cpu, a, b, size);
        break;
    case X86_INS_ADD:
    case X86_INS_INC:
        result = evaluation_compare(cpu, a, -b, size);
        cpu->has_borrow = result < a;
        break;
    case X86_INS_AND:
    case X86_INS_TEST:
        result = evaluation_compare(cpu, a & b, 0, size);
        break;
    case X86_INS_OR:
        result = evaluation_compare(cpu, a | b, 0, size);
        break;
    case X86_INS_XOR:
        result = evaluation_compare(cpu, a ^ b, 0, size);
        break;
    case X86_INS_SHL:
        result = evaluation_compare(cpu, a << shift, 0, size);
        break;
    case X86_INS_SHR:
        result = evaluation_compare(cpu, a >> shift, 0, size);
        break;
    case X86_INS_SAR:
        result =
            evaluation_compare(cpu, (uint64_t)((int64_t)sign_extended(a, size) >> shift), 0, size);
        break;
    case X86_INS_BT:
        cpu->has_borrow = a >> shift & 1;
        return to->type == X86_OP_REG;
    case X86_INS_IMUL:
        set(cpu, to, a * b);
        return x86->op_count > 1;
    default:
        return false;
    }
    if (id != X86_INS_CMP && id != X86_INS_TEST)
        set(cpu, to, result);
    return true;
}

void cpu_execute(struct evaluation *cpu, const unsigned char *code, size_t size)
{
    const cs_insn *in = x86_decode(code, size, cpu->pc);
    if (!in) {
        cpu->failed = true;
        return;
    }
    const cs_x86_op *to = in->detail->x86.operands, *from = to + 1;
    cpu->pc += in->size;
    switch (in->id) {
    case X86_INS_NOP:
    case X86_INS_ENDBR64:
        break;
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVZX:
        set(cpu, to, get(cpu, from));
        break;
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        set(cpu, to, sign_extended(get(cpu, from), from->size));
        break;
    case X86_INS_CDQE:
        cpu->registers[RAX] = sign_extended(cpu->registers[RAX], 4);
        break;
    case X86_INS_LEA:
        set(cpu, to, address_of(cpu, &from->mem));
        break;
    case X86_INS_PUSH:
        push(cpu, get(cpu, to));
        break;
    case X86_INS_POP:
        set(cpu, to, pop(cpu));
        break;
    case X86_INS_LEAVE:
        cpu->registers[RSP] = cpu->registers[RBP];
        cpu->registers[RBP] = pop(cpu);
        break;
    case X86_INS_CALL:
    case X86_INS_JMP: {
        uint64_t destination = get(cpu, to);
        if (in->id == X86_INS_CALL)
            push(cpu, cpu->pc);
        cpu->pc = destination;
        break;
    }
    case X86_INS_RET:
        cpu->pc = pop(cpu);
        break;
    default:
        if (!execute_conditional(cpu, &in->detail->x86) &&
            !execute_arithmetic(cpu, in->id, &in->detail->x86))
            cpu->failed = true;
    }
}
