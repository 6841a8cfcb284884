/* The instructions that compilers use for switches, tables and tests of bits on AArch64. */
#include "arch/evaluate.h"

#include "arch/aarch64_decoder.h"

/* The register in that field of the word. Number 31 is zero. */
static uint64_t get(const struct evaluation *cpu, uint32_t word, unsigned lowest)
{
    unsigned number = a64_bits(word, lowest, 5);
    return number == A64_SP ? 0 : cpu->registers[number];
}

static unsigned size_of(uint32_t word)
{
    return word >> 31 ? 8 : 4;
}

static void set(struct evaluation *cpu, uint32_t word, uint64_t value)
{
    if (a64_bits(word, 0, 5) != A64_SP)
        cpu->registers[a64_bits(word, 0, 5)] = low_bytes(value, size_of(word));
}

static uint64_t shifted(uint64_t value, unsigned type, unsigned amount, unsigned size)
{
    value = low_bytes(value, size);
    return type == 0   ? value << amount
           : type == 1 ? value >> amount
           : type == 2 ? (uint64_t)((int64_t)sign_extended(value, size) >> amount)
                       : value >> amount | value << (-amount & (8 * size - 1));
}

static uint64_t extended(uint64_t value, unsigned option)
{
    return (option & 4 ? sign_extended : low_bytes)(value, 1U << (option & 3));
}

static uint64_t ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* A run of ones, rotated within an element, which is repeated. */
static uint64_t logical_constant(uint32_t word)
{
    unsigned code = a64_bits(word, 22, 1) << 6 | (~a64_bits(word, 10, 6) & 63), width = 64;
    while (width > 2 && !(code & width))
        width /= 2;
    uint64_t run = ones((a64_bits(word, 10, 6) & (width - 1)) + 1);
    for (; width < 64; width *= 2)
        run |= run << width;
    return shifted(run, 3, a64_bits(word, 16, 6), 8);
}

static uint64_t bit_field(uint32_t word, uint64_t value)
{
    unsigned from = a64_bits(word, 16, 6), to = a64_bits(word, 10, 6),
             width = to >= from ? to - from + 1 : to + 1;
    uint64_t field = (to >= from ? value >> from : value) & ones(width),
             sign = a64_bits(word, 30, 1) ? 0 : UINT64_C(1) << (width - 1);
    return ((field ^ sign) - sign) << (to >= from ? 0 : (8 * size_of(word) - from) & 63);
}

static void add(struct evaluation *cpu, uint32_t word, uint64_t b, bool may_be_sp)
{
    uint64_t a = may_be_sp ? cpu->registers[a64_bits(word, 5, 5)] : get(cpu, word, 5);
    b = a64_bits(word, 30, 1) ? b : -b;
    if (a64_bits(word, 29, 1))
        evaluation_compare(cpu, a, b, size_of(word));
    else if (may_be_sp && a64_bits(word, 0, 5) == A64_SP)
        cpu->registers[A64_SP] = a - b;
    set(cpu, word, a - b);
}

static void combine(struct evaluation *cpu, uint32_t word, uint64_t b)
{
    unsigned operation = a64_bits(word, 29, 2);
    uint64_t a = get(cpu, word, 5), result = operation == 1   ? a | b
                                             : operation == 2 ? a ^ b
                                                              : a & b;
    if (operation == 3) {
        evaluation_compare(cpu, result, 0, size_of(word));
        cpu->has_borrow = true;
    }
    set(cpu, word, result);
}

static bool calculate(struct evaluation *cpu, uint32_t word)
{
    uint64_t a = get(cpu, word, 5), b = get(cpu, word, 16), wide = a64_bits(word, 5, 16);
    uint64_t moved = shifted(b, a64_bits(word, 22, 2), a64_bits(word, 10, 6), size_of(word));
    unsigned half = 16 * a64_bits(word, 21, 2);
    if ((word & 0x1f800000) == 0x11000000)
        add(cpu, word, (uint64_t)a64_bits(word, 10, 12) << 12 * a64_bits(word, 22, 1), true);
    else if ((word & 0x1f200000) == 0x0b000000)
        add(cpu, word, moved, false);
    else if ((word & 0x1fe00000) == 0x0b200000)
        add(cpu, word, extended(b, a64_bits(word, 13, 3)) << a64_bits(word, 10, 3), true);
    else if ((word & 0x1f800000) == 0x12000000)
        combine(cpu, word, logical_constant(word));
    else if ((word & 0x1f000000) == 0x0a000000)
        combine(cpu, word, a64_bits(word, 21, 1) ? ~moved : moved);
    else if ((word & 0x7f800000) == 0x72800000) /* MOVK */
        set(cpu, word, (get(cpu, word, 0) & ~(ones(16) << half)) | wide << half);
    else if ((word & 0x3f800000) == 0x12800000) /* MOVN and MOVZ */
        set(cpu, word, a64_bits(word, 30, 1) ? wide << half : ~(wide << half));
    else if ((word & 0x3f800000) == 0x13000000)
        set(cpu, word, bit_field(word, a));
    else if ((word & 0x7fe0f000) == 0x1ac02000) /* a shift by a register */
        set(cpu, word,
            shifted(a, a64_bits(word, 10, 2), (unsigned)b & (8 * size_of(word) - 1),
                    size_of(word)));
    else if ((word & 0x7fe08000) == 0x1b000000) /* MADD */
        set(cpu, word, get(cpu, word, 10) + a * b);
    else if ((word & 0x3fe00800) == 0x1a800000) /* CSEL and its relatives */
        set(cpu, word,
            evaluation_holds(cpu, a64_bits(word, 12, 4))
                ? a
                : (a64_bits(word, 30, 1) ? ~b : b) + a64_bits(word, 10, 1));
    else
        return false;
    return true;
}

static void transfer(struct evaluation *cpu, uint32_t word, const struct a64_transfer *how)
{
    uint64_t address = cpu->registers[how->base] + (uint64_t)(how->offset + how->before);
    if (how->index != A64_NONE)
        address += extended(get(cpu, word, 16), a64_bits(word, 13, 3)) *
                   (a64_bits(word, 12, 1) ? how->size : 1);
    cpu->registers[how->base] += (uint64_t)(how->before + how->after);
    for (unsigned i = 0; i < how->count; i++, address += how->size) {
        unsigned number = how->registers[i];
        cpu->failed |= number == A64_NONE;
        if (cpu->failed || !how->loads) {
            evaluation_store(cpu, address, number < A64_SP ? cpu->registers[number] : 0, how->size);
            continue;
        }
        uint64_t value = evaluation_load(cpu, address, how->size);
        if (how->count == 1 && a64_bits(word, 27, 3) == 7 && a64_bits(word, 23, 1))
            value = low_bytes(sign_extended(value, how->size), a64_bits(word, 22, 1) ? 4 : 8);
        if (number < A64_SP)
            cpu->registers[number] = value;
    }
}

static bool is_taken(struct evaluation *cpu, uint32_t word)
{
    uint64_t tested = get(cpu, word, 0);
    if ((word & 0x7e000000) == 0x34000000) /* CBZ and CBNZ */
        return (low_bytes(tested, size_of(word)) != 0) == a64_bits(word, 24, 1);
    if ((word & 0x7e000000) == 0x36000000) /* TBZ and TBNZ */
        return (tested >> (word >> 31 << 5 | a64_bits(word, 19, 5)) & 1) == a64_bits(word, 24, 1);
    return (word & 0xff000000) != 0x54000000 || evaluation_holds(cpu, a64_bits(word, 0, 4));
}

uint64_t *cpu_begin_call(struct evaluation *cpu, const uint64_t arguments[2])
{
    memcpy(cpu->registers, arguments, 2 * sizeof(*arguments));
    cpu->registers[A64_SP] = cpu->registers[A64_LINK] = EVALUATION_TOP;
    return cpu->registers;
}

void cpu_execute(struct evaluation *cpu, const unsigned char *code, size_t size)
{
    uint32_t word = size >= A64_LENGTH ? a64_at(code, 0) : 0;
    uint64_t here = cpu->pc, address;
    int64_t distance;
    struct a64_transfer how;
    cpu->pc += A64_LENGTH;
    if (a64_read_branch(word, &distance))
        cpu->pc = is_taken(cpu, word) ? here + (uint64_t)distance : cpu->pc;
    else if (a64_is_return(word))
        cpu->pc = cpu->registers[A64_LINK];
    else if ((word & 0xffdffc1f) == 0xd61f0000) /* BR and BLR */
        cpu->pc = get(cpu, word, 5);
    else if (a64_read_address(word, here, &address))
        set(cpu, word | 1U << 31, address);
    else if (a64_read_transfer(word, &how))
        transfer(cpu, word, &how);
    else if ((word & 0xfffff01f) != A64_NOP && !calculate(cpu, word)) /* hints do nothing */
        cpu->failed = true;
    if (a64_is_direct_call(word) || a64_is_indirect_call(word))
        cpu->registers[A64_LINK] = here + A64_LENGTH;
}
