#include "arch/aarch64_decoder.h"

static void read_pair(uint32_t word, bool is_vector, struct a64_transfer *transfer)
{
    unsigned kind = a64_bits(word, 30, 2), mode = a64_bits(word, 23, 2);
    transfer->loads = a64_bits(word, 22, 1);
    transfer->count = 2;
    transfer->registers[1] = is_vector ? A64_NONE : a64_bits(word, 10, 5);
    transfer->size = is_vector ? 4U << kind : kind == 2 ? 8 : 4;
    *(mode == 1   ? &transfer->after
      : mode == 3 ? &transfer->before
                  : &transfer->offset) = a64_signed_bits(word, 15, 7) * transfer->size;
}

static bool read_single(uint32_t word, bool is_vector, struct a64_transfer *transfer)
{
    unsigned kind = a64_bits(word, 22, 2), mode = a64_bits(word, 10, 2);
    transfer->loads = is_vector ? kind & 1 : kind != 0;
    transfer->size = is_vector && kind >= 2 ? 16 : 1U << a64_bits(word, 30, 2);
    if (!is_vector && transfer->size == 8 && kind == 2) /* a prefetch */
        return false;
    if (a64_bits(word, 24, 1)) {
        transfer->offset = (int64_t)a64_bits(word, 10, 12) * transfer->size;
    } else if (!a64_bits(word, 21, 1)) {
        *(mode == 1   ? &transfer->after
          : mode == 3 ? &transfer->before
                      : &transfer->offset) = a64_signed_bits(word, 12, 9);
    } else {
        transfer->index = a64_bits(word, 16, 5);
        transfer->is_plain = a64_bits(word, 12, 4) == 6;
        return mode == 2; /* the others are atomic, or authenticated */
    }
    return true;
}

bool a64_read_transfer(uint32_t word, struct a64_transfer *transfer)
{
    bool is_vector = a64_bits(word, 26, 1);
    *transfer = (struct a64_transfer){.count = 1,
                                      .registers = {is_vector ? A64_NONE : a64_bits(word, 0, 5)},
                                      .base = a64_bits(word, 5, 5),
                                      .index = A64_NONE};
    if ((word & 0x3a000000) != 0x28000000)
        return (word & 0x3a000000) == 0x38000000 && read_single(word, is_vector, transfer);
    read_pair(word, is_vector, transfer);
    return true;
}

bool a64_read_addition(uint32_t word, unsigned *to, unsigned *from, int64_t *amount)
{
    int64_t size = (int64_t)a64_bits(word, 10, 12) << 12 * a64_bits(word, 22, 1);
    *to = a64_bits(word, 0, 5);
    *from = a64_bits(word, 5, 5);
    *amount = a64_bits(word, 30, 1) ? -size : size;
    return (word & 0xbf800000) == 0x91000000;
}

bool a64_read_branch(uint32_t word, int64_t *distance)
{
    bool is_far = (word & 0x7c000000) == 0x14000000, tests_bit = (word & 0x7e000000) == 0x36000000;
    *distance = A64_LENGTH * (is_far ? a64_signed_bits(word, 0, 26)
                                     : a64_signed_bits(word, 5, tests_bit ? 14 : 19));
    return is_far || (word & 0x7c000000) == 0x34000000 || (word & 0xff000000) == 0x54000000;
}

bool a64_read_address(uint32_t word, uint64_t address, uint64_t *value)
{
    uint64_t distance = (uint64_t)(a64_signed_bits(word, 5, 19) * 4 + a64_bits(word, 29, 2));
    *value = a64_bits(word, 31, 1) ? (address & ~UINT64_C(0xfff)) + (distance << 12)
                                   : address + distance;
    return (word & 0x1f000000) == 0x10000000;
}

/* For a field in which 31 stands for zero. */
static uint32_t bit_of(unsigned number)
{
    return number < A64_SP ? 1U << number : 0;
}

static uint32_t written_by_memory_access(uint32_t word)
{
    struct a64_transfer transfer;
    if (a64_read_transfer(word, &transfer))
        return (transfer.before || transfer.after ? 1U << transfer.base : 0) |
               (transfer.loads ? bit_of(transfer.registers[0]) : 0) |
               (transfer.loads && transfer.count == 2 ? bit_of(transfer.registers[1]) : 0);
    if (a64_bits(word, 26, 1)) /* of vectors, some of which move their base */
        return (word & 0xbe800000) == 0x0c800000 ? 1U << a64_bits(word, 5, 5) : 0;
    bool is_exclusive = (word & 0x3f000000) == 0x08000000;
    return bit_of(a64_bits(word, 0, 5)) |
           (is_exclusive ? bit_of(a64_bits(word, 10, 5)) | bit_of(a64_bits(word, 16, 5)) : 0);
}

uint32_t a64_written(uint32_t word)
{
    if ((word & 0x0a000000) == 0x08000000)
        return written_by_memory_access(word);
    bool may_be_sp =
        (word & 0x3f000000) == 0x11000000 || /* ADD, SUB */
        (word & 0x3fe00000) == 0x0b200000 || /* the same of a register */
        (word & 0xffa0f800) == 0x04205000 || /* the same of a vector's length */
        ((word & 0x1f800000) == 0x12000000 && a64_bits(word, 29, 2) != 3); /* AND, OR */
    bool is_general = (word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000;
    bool comes_to_general = (word & 0xffe00000) == 0xd5200000 || /* from a system register */
                            (word & 0x5f20fc00) == 0x1e200000 || /* from a floating-point one */
                            (word & 0xbfe0ec00) == 0x0e002c00;   /* from a vector */
    unsigned to = a64_bits(word, 0, 5);
    return may_be_sp ? 1U << to : is_general || comes_to_general ? bit_of(to) : 0;
}
