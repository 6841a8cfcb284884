#include "arch/instruction.h"

#include "arch/x86_64_decoder.h"
#include "util/text.h"

/* With -fcf-protection, this marks the jump of a switch. */
enum { NOTRACK_PREFIX = 0x3e };

static bool is_register(const cs_x86_op *operand, x86_reg name)
{
    return operand->type == X86_OP_REG && operand->reg == name;
}

static bool is_offset_from(const cs_x86_op *operand, x86_reg base)
{
    return operand->type == X86_OP_MEM && operand->mem.base == base &&
           operand->mem.index == X86_REG_INVALID;
}

/* Returns false unless this is one of the plain ways to move SP and FP. */
static bool decode_move(unsigned id, const cs_x86_op *to, const cs_x86_op *from,
                        struct instruction *out)
{
    const x86_reg sp = X86_REG_RSP, fp = X86_REG_RBP;
    bool mov = id == X86_INS_MOV, lea = id == X86_INS_LEA;
    bool by_constant = is_register(to, sp) && from->type == X86_OP_IMM;
    int64_t offset = from->type == X86_OP_MEM ? from->mem.disp : 0;

    if (by_constant && id == X86_INS_ADD)
        instruction_add(out, SP_ADD, from->imm);
    else if (by_constant && id == X86_INS_SUB)
        instruction_add(out, SP_ADD, -from->imm);
    else if (by_constant && id == X86_INS_AND && from->imm < 0)
        instruction_add(out, SP_ALIGN, -from->imm);
    else if (is_register(to, sp) && lea && is_offset_from(from, sp))
        instruction_add(out, SP_ADD, offset);
    else if (is_register(to, sp) && (mov ? is_register(from, fp) : lea && is_offset_from(from, fp)))
        instruction_add(out, SP_FROM_FP, offset);
    else if (is_register(to, fp) && (mov ? is_register(from, sp) : lea && is_offset_from(from, sp)))
        instruction_add(out, FP_FROM_SP, offset);
    else if (mov && is_register(to, fp) && is_offset_from(from, sp))
        instruction_add(out, FP_LOAD, offset);
    else if (mov && is_offset_from(to, sp) && is_register(from, fp))
        instruction_add(out, FP_STORE, to->mem.disp);
    return out->effect_count > 0;
}

static void decode_effects(const cs_insn *in, struct instruction *out)
{
    const cs_x86 *x86 = &in->detail->x86;
    const cs_x86_op *first = x86->operands;
    bool names_fp = is_register(first, X86_REG_RBP);
    int width = x86->prefix[2] == X86_PREFIX_OPSIZE ? 2 : CPU_WORD;
    if (in->id == X86_INS_PUSH || in->id == X86_INS_PUSHFQ) {
        instruction_add(out, SP_ADD, -width);
        if (names_fp)
            instruction_add(out, FP_STORE, 0);
    } else if (in->id == X86_INS_LEAVE) {
        instruction_add(out, SP_FROM_FP, 0);
        instruction_add(out, FP_LOAD, 0);
        instruction_add(out, SP_ADD, CPU_WORD);
    } else if ((in->id == X86_INS_POP || in->id == X86_INS_POPFQ) &&
               !is_register(first, X86_REG_RSP)) {
        if (names_fp)
            instruction_add(out, FP_LOAD, 0);
        instruction_add(out, SP_ADD, width);
    } else if (x86->op_count != 2 || !decode_move(in->id, first, first + 1, out)) {
        if (x86_writes(in, X86_REG_RSP))
            instruction_add(out, SP_LOST, 0);
        if (x86_writes(in, X86_REG_RBP))
            instruction_add(out, FP_LOST, 0);
    }
}

static void decode_load(const cs_insn *in, struct instruction *out)
{
    const cs_x86 *x86 = &in->detail->x86;
    for (unsigned i = x86_only_stores(in); in->id != X86_INS_LEA && i < x86->op_count; i++) {
        bool by_sp = is_offset_from(&x86->operands[i], X86_REG_RSP);
        if (by_sp || is_offset_from(&x86->operands[i], X86_REG_RBP)) {
            out->loads.base = by_sp ? LOADS_BY_SP : LOADS_BY_FP;
            out->loads.offset = x86->operands[i].mem.disp;
        }
    }
}

static bool is_relative_branch(const cs_insn *in)
{
    for (unsigned i = 0; i < in->detail->groups_count; i++)
        if (in->detail->groups[i] == X86_GRP_BRANCH_RELATIVE)
            return true;
    return false;
}

/*
 * Capstone 4 lacks much of AVX-512. None of those jumps or moves SP, so their lengths will do.
 * The few that write to a general register name it in their ModRM byte.
 */
static bool decode_vector(const unsigned char *code, size_t size, struct instruction *out)
{
    size_t prefix = size < 6 ? 0 : *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : *code == 0x62 ? 4 : 0;
    unsigned map = prefix > 2 ? code[1] & 7 : 1;
    size_t operand = prefix ? x86_operand_length(code + prefix + 1, size - prefix - 1) : 0;
    if (!operand || map < 1 || map > 3)
        return false;
    unsigned opcode = code[prefix], modrm = code[prefix + 1];
    bool has_byte = map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 ||
                                              (opcode >= 0xc4 && opcode <= 0xc6)));
    *out = (struct instruction){.length = (unsigned)(prefix + 1 + operand + has_byte),
                                .probing = PROBE_NEVER};
    if ((modrm & 0x38) == 0x28 || (modrm & 0xc7) == 0xc5)
        instruction_add(out, FP_LOST, 0);
    return out->length <= size;
}

/* Some kernels mistake a probed vector instruction for a jump, and all refuse most prefixes. */
static void decode_probing(const cs_insn *in, bool is_direct, struct instruction *out)
{
    const cs_x86 *x86 = &in->detail->x86;
    bool pushes = in->id == X86_INS_PUSH && x86->operands[0].type == X86_OP_REG;
    bool is_vector = *in->bytes == 0xc4 || *in->bytes == 0xc5 || *in->bytes == 0x62;
    out->probing = is_vector || x86->prefix[0] == X86_PREFIX_LOCK || *in->bytes == NOTRACK_PREFIX
                       ? PROBE_NEVER
                   : is_direct || pushes ? PROBE_EMULATED
                                         : PROBE_STEPPED;
    out->may_take_long =
        in->id == X86_INS_SYSCALL || in->id == X86_INS_INT || starts_with(in->mnemonic, "rep");
    if (out->may_take_long && in->id != X86_INS_RET)
        out->probing = PROBE_NEVER;
    out->is_brief = !out->may_take_long && in->id != X86_INS_CPUID;
    for (const cs_x86_op *operand = x86->operands; operand < x86->operands + x86->op_count;
         operand++)
        if (is_offset_from(operand, X86_REG_RIP))
            out->target = in->address + in->size + (uint64_t)operand->mem.disp;
        else if (operand->type == X86_OP_MEM && in->id != X86_INS_LEA)
            out->is_brief &=
                is_offset_from(operand, X86_REG_RSP) || is_offset_from(operand, X86_REG_RBP);
}

bool cpu_decode(const void *code, size_t size, uint64_t address, struct instruction *out)
{
    const cs_insn *in = x86_decode(code, size, address);
    if (!in)
        return decode_vector(code, size, out);

    *out = (struct instruction){.length = in->size};
    const cs_x86_op *first = in->detail->x86.operands;
    bool direct = first->type == X86_OP_IMM && is_relative_branch(in);
    if (direct)
        out->target = (uint64_t)first->imm;
    out->is_switch = in->id == X86_INS_JMP && *in->bytes == NOTRACK_PREFIX;
    out->padding = in->id == X86_INS_NOP || in->id == X86_INS_INT3;
    decode_load(in, out);
    decode_probing(in, direct, out);

    if (in->id == X86_INS_CALL)
        out->goes = GOES_CALL;
    else if (in->id == X86_INS_RET)
        out->goes = GOES_BACK;
    else if (in->id == X86_INS_JMP && !direct)
        out->goes = is_offset_from(first, X86_REG_RIP) ? GOES_IMPORT : GOES_ANYWHERE;
    else if (direct)
        out->goes = in->id == X86_INS_JMP ? GOES_JUMP : GOES_BRANCH;
    else if (in->id == X86_INS_INT3 || in->id == X86_INS_UD2 || in->id == X86_INS_HLT)
        out->goes = GOES_NOWHERE;
    else if (in->id != X86_INS_SYSCALL)
        decode_effects(in, out);
    return true;
}

uint64_t cpu_import_slot(const void *code, size_t size, uint64_t address)
{
    static const unsigned char endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    size_t skip =
        size > sizeof(endbr64) && !memcmp(code, endbr64, sizeof(endbr64)) ? sizeof(endbr64) : 0;
    struct instruction jump;
    bool is_import = cpu_decode((const char *)code + skip, size - skip, address + skip, &jump) &&
                     jump.goes == GOES_IMPORT;
    return is_import ? jump.target : 0;
}

__asm__(".pushsection .text\n"
        ".globl cpu_emulated_sample, cpu_stepped_sample\n"
        "cpu_emulated_sample: jmp 1f\n"
        "cpu_stepped_sample: mov %eax, %eax\n"
        "1: ret\n"
        ".popsection");
