#include "arch/instruction.h"

#include "arch/aarch64_decoder.h"

enum { SEVENTH_ARGUMENT = 6, FRAME_SCRATCH = 20, IMPORT_SCRATCH = 17 };

/* The part of a transfer that concerns FP and the link register. Its base must be as SP. */
static void add_saves(const struct a64_transfer *transfer, struct instruction *out)
{
    for (unsigned i = 0; i < transfer->count; i++) {
        int64_t offset = transfer->offset + (int64_t)i * CPU_WORD;
        if (transfer->registers[i] == A64_FP)
            instruction_add(out, transfer->loads ? FP_LOAD : FP_STORE, offset);
        if (transfer->registers[i] == A64_LINK)
            instruction_add(out, transfer->loads ? LINK_LOAD : LINK_STORE, offset);
    }
}

static bool decode_transfer(uint32_t word, struct instruction *out)
{
    struct a64_transfer transfer;
    if (!a64_read_transfer(word, &transfer) || transfer.base != A64_SP ||
        transfer.index != A64_NONE)
        return false;
    if (transfer.before)
        instruction_add(out, SP_ADD, transfer.before);
    if (transfer.size == CPU_WORD)
        add_saves(&transfer, out);
    else if (a64_written(word) & (1U << A64_FP | 1U << A64_LINK))
        return false;
    if (transfer.after)
        instruction_add(out, SP_ADD, transfer.after);
    return true;
}

/* A prologue may point x20 at a large new frame, fill the frame through it, and only then move SP
 * there. Those instructions count as one. */
static bool decode_indirect_prologue(const void *code, size_t size, int64_t amount,
                                     struct instruction *out)
{
    enum { MOVE_TO_SP = 0x9100001f | FRAME_SCRATCH << 5, LONGEST = 4 };
    struct instruction whole = *out;
    struct a64_transfer transfer;
    instruction_add(&whole, SP_ADD, amount);
    for (unsigned i = 1; i < LONGEST && i < size / A64_LENGTH; i++) {
        whole.length += A64_LENGTH;
        if (a64_at(code, i) == (uint32_t)MOVE_TO_SP) {
            *out = whole;
            return true;
        }
        if (!a64_read_transfer(a64_at(code, i), &transfer) || transfer.base != FRAME_SCRATCH ||
            transfer.loads)
            break;
        add_saves(&transfer, &whole);
    }
    return false;
}

static bool decode_addition(const void *code, size_t size, struct instruction *out)
{
    unsigned to, from;
    int64_t amount;
    if (!a64_read_addition(a64_at(code, 0), &to, &from, &amount))
        return false;
    if (to == A64_SP && (from == A64_SP || from == A64_FP))
        instruction_add(out, from == A64_SP ? SP_ADD : SP_FROM_FP, amount);
    else if (to == A64_FP && from == A64_SP)
        instruction_add(out, FP_FROM_SP, amount);
    else
        return to == FRAME_SCRATCH && from == A64_SP &&
               decode_indirect_prologue(code, size, amount, out);
    return true;
}

static void decode_effects(const void *code, size_t size, struct instruction *out)
{
    uint32_t word = a64_at(code, 0), written = a64_written(word);
    out->moves_seventh = (word & 0x7fffffe0) == (0x2a0003e0 | SEVENTH_ARGUMENT << 16);
    if (decode_transfer(word, out) || decode_addition(code, size, out))
        return;
    out->effect_count = 0;
    if (written >> A64_SP & 1)
        instruction_add(out, SP_LOST, 0);
    if (written >> A64_FP & 1)
        instruction_add(out, FP_LOST, 0);
    if (written >> A64_LINK & 1)
        instruction_add(out, LINK_LOST, 0);
}

bool cpu_decode(const void *code, size_t size, uint64_t address, struct instruction *out)
{
    if (size < A64_LENGTH || address % A64_LENGTH)
        return false;
    uint32_t word = a64_at(code, 0);
    *out = (struct instruction){.length = A64_LENGTH, .padding = word == A64_NOP || !word};
    int64_t distance;
    bool is_direct = a64_read_branch(word, &distance);
    if (is_direct)
        out->target = address + (uint64_t)distance;

    if (a64_is_direct_call(word) || a64_is_indirect_call(word)) {
        out->goes = GOES_CALL;
        instruction_add(out, LINK_LOST, 0);
    } else if (is_direct) {
        out->goes = (word & 0xfc000000) == 0x14000000 ? GOES_JUMP : GOES_BRANCH;
    } else if (a64_is_return(word)) {
        out->goes = GOES_BACK;
    } else if ((word & 0xfe000000) == 0xd6000000) {
        out->goes = a64_bits(word, 5, 5) == IMPORT_SCRATCH ? GOES_IMPORT : GOES_ANYWHERE;
    } else if (word >> 16 == 0 || (word >> 24 == 0xd4 && word != A64_SVC)) {
        out->goes = GOES_NOWHERE;
    } else {
        decode_effects(code, size, out);
    }
    out->may_take_long = word == A64_SVC;
    out->probing = out->may_take_long     ? PROBE_NEVER
                   : out->goes == GOES_ON ? PROBE_STEPPED
                                          : PROBE_EMULATED;
    return true;
}

/* An entry is adrp x16 and ldr x17, after a landing pad if there is one. */
uint64_t cpu_import_slot(const void *code, size_t size, uint64_t address)
{
    enum { SLOT_SCRATCH = 16 };
    const uint32_t landing_pad = 0xd503245f;
    if (size / A64_LENGTH < 3)
        return 0;
    ptrdiff_t first = a64_at(code, 0) == landing_pad;
    uint64_t page;
    struct a64_transfer load;
    bool is_import =
        a64_read_address(a64_at(code, first), address + (uint64_t)first * A64_LENGTH, &page) &&
        a64_read_transfer(a64_at(code, first + 1), &load) && load.loads &&
        load.base == SLOT_SCRATCH && load.registers[0] == IMPORT_SCRATCH;
    return is_import ? page + (uint64_t)load.offset : 0;
}

__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl cpu_emulated_sample, cpu_stepped_sample\n"
        "cpu_emulated_sample: b 1f\n"
        "cpu_stepped_sample: mov x9, x9\n"
        "1: ret\n"
        ".popsection");
