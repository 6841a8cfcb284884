#include "arch/x86_64_decoder.h"

#include "util/alloc.h"

#include <pthread.h>
#include <string.h>

/* Capstone's handle is slow to set up, and cannot be shared between threads. So each thread keeps
 * one, which a callback closes at its end. Nothing in it outlasts the instruction that it holds. */
static _Thread_local csh decoder;
static _Thread_local cs_insn *decoded;
static pthread_key_t thread_end;

static void close_decoder(void *instruction)
{
    cs_free(instruction, 1);
    cs_close(&decoder);
}

static void make_key(void)
{
    pthread_key_create(&thread_end, close_decoder);
}

const cs_insn *x86_decode(const void *code, size_t size, uint64_t address)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!decoded && (pthread_once(&once, make_key) || cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) ||
                     cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON) ||
                     !(decoded = cs_malloc(decoder)) || pthread_setspecific(thread_end, decoded)))
        out_of_memory();
    const uint8_t *bytes = code;
    return cs_disasm_iter(decoder, &bytes, &size, &address, decoded) ? decoded : NULL;
}

size_t x86_operand_length(const unsigned char *modrm, size_t size)
{
    if (!size)
        return 0;
    unsigned mode = *modrm >> 6, base = *modrm & 7;
    size_t length = 1 + (mode != 3 && base == 4);
    if (length > size)
        return 0;
    bool is_absolute = mode == 0 && (modrm[length - 1] & 7) == 5;
    length += mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0;
    return length <= size ? length : 0;
}

x86_reg x86_whole_register(unsigned name)
{
#define PARTS(whole, a, b, c)                                                                      \
    [X86_REG_##whole] = X86_REG_##whole, [X86_REG_##a] = X86_REG_##whole,                          \
    [X86_REG_##b] = X86_REG_##whole, [X86_REG_##c] = X86_REG_##whole
#define NUMBERED(whole) PARTS(whole, whole##D, whole##W, whole##B)
    static const uint16_t wholes[X86_REG_ENDING] = {PARTS(RAX, EAX, AX, AL),
                                                    PARTS(RBX, EBX, BX, BL),
                                                    PARTS(RCX, ECX, CX, CL),
                                                    PARTS(RDX, EDX, DX, DL),
                                                    PARTS(RSI, ESI, SI, SIL),
                                                    PARTS(RDI, EDI, DI, DIL),
                                                    PARTS(RBP, EBP, BP, BPL),
                                                    PARTS(RSP, ESP, SP, SPL),
                                                    NUMBERED(R8),
                                                    NUMBERED(R9),
                                                    NUMBERED(R10),
                                                    NUMBERED(R11),
                                                    NUMBERED(R12),
                                                    NUMBERED(R13),
                                                    NUMBERED(R14),
                                                    NUMBERED(R15),
                                                    [X86_REG_AH] = X86_REG_RAX,
                                                    [X86_REG_BH] = X86_REG_RBX,
                                                    [X86_REG_CH] = X86_REG_RCX,
                                                    [X86_REG_DH] = X86_REG_RDX};
    return name < X86_REG_ENDING ? wholes[name] : X86_REG_INVALID;
}

/* Capstone 4 is often wrong about which operands are read and written, so these go by the name. */
bool x86_only_stores(const cs_insn *in)
{
    const char *name = in->mnemonic + (in->mnemonic[0] == 'v');
    return in->detail->x86.operands[0].type == X86_OP_MEM &&
           (strncmp(name, "mov", 3) == 0 || strncmp(name, "set", 3) == 0);
}

static unsigned written_operands(const cs_insn *in)
{
    switch (in->id) {
    case X86_INS_CMP:
    case X86_INS_TEST:
    case X86_INS_BT:
    case X86_INS_PUSH:
    case X86_INS_NOP:
    case X86_INS_MUL:
    case X86_INS_DIV:
    case X86_INS_IDIV:
        return 0;
    case X86_INS_IMUL:
        return in->detail->x86.op_count > 1;
    case X86_INS_XCHG:
    case X86_INS_XADD:
    case X86_INS_MULX:
        return 2;
    default:
        return 1;
    }
}

bool x86_writes(const cs_insn *in, x86_reg whole)
{
    const cs_detail *detail = in->detail;
    for (unsigned i = 0; i < MIN(written_operands(in), detail->x86.op_count); i++)
        if (detail->x86.operands[i].type == X86_OP_REG &&
            x86_whole_register(detail->x86.operands[i].reg) == whole)
            return true;
    for (unsigned i = 0; i < detail->regs_write_count; i++)
        if (x86_whole_register(detail->regs_write[i]) == whole)
            return true;
    return in->id == X86_INS_ENTER && (whole == X86_REG_RSP || whole == X86_REG_RBP);
}
