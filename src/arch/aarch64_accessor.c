#include "arch/accessor.h"

#include "arch/aarch64_decoder.h"

/* The last two stand for SP and for vectors, and stay unknown. */
struct machine {
    struct origin registers[A64_NONE + 1];
};

static struct origin sum_of(struct origin a, struct origin b)
{
    return b.root == FROM_NOTHING && !b.loads   ? origin_plus(a, b.offsets[0])
           : a.root == FROM_NOTHING && !a.loads ? origin_plus(b, a.offsets[0])
                                                : (struct origin){0};
}

/* MOVZ, and MOVK, which fills in another part. */
static struct origin constant_of(uint32_t word, struct origin old)
{
    unsigned shift = 16 * a64_bits(word, 21, 2);
    bool keeps = a64_bits(word, 29, 1);
    uint64_t kept = keeps ? (uint64_t)old.offsets[0] & ~(UINT64_C(0xffff) << shift) : 0;
    if (keeps && (old.root != FROM_NOTHING || old.loads))
        return (struct origin){0};
    return (struct origin){
        FROM_NOTHING, 0, {(int64_t)(kept | (uint64_t)a64_bits(word, 5, 16) << shift)}};
}

static struct origin value_of(const struct machine *machine, uint32_t word, uint64_t address)
{
    unsigned to, from;
    int64_t amount;
    uint64_t place;
    struct origin second = machine->registers[a64_bits(word, 16, 5)];
    if (a64_read_addition(word, &to, &from, &amount))
        return origin_plus(machine->registers[from], amount);
    if (a64_read_address(word, address, &place))
        return (struct origin){FROM_MODULE, 0, {(int64_t)place}};
    if ((word & 0x5f800000) == 0x52800000)
        return constant_of(word, machine->registers[a64_bits(word, 0, 5)]);
    if ((word & 0x7fe0ffe0) == 0x2a0003e0) /* MOV */
        return second;
    if ((word & 0xffe0fc00) == 0x8b000000) /* ADD */
        return sum_of(machine->registers[a64_bits(word, 5, 5)], second);
    bool reads_thread_pointer = (word & 0xffffffe0) == 0xd53bd040;
    return (struct origin){.root = reads_thread_pointer ? FROM_THREAD_POINTER : FROM_UNKNOWN};
}

static void load(struct machine *after, const struct machine *before,
                 const struct a64_transfer *transfer, struct accessor *accessor)
{
    struct origin address =
        origin_plus(before->registers[transfer->base], transfer->before + transfer->offset);
    if (transfer->index != A64_NONE)
        address = transfer->is_plain ? sum_of(address, before->registers[transfer->index])
                                     : (struct origin){0};
    for (unsigned i = 0; i < transfer->count; i++) {
        accessor_add_field(accessor, address, transfer->size);
        if (transfer->registers[i] < A64_SP)
            after->registers[transfer->registers[i]] = origin_load(address);
        address = origin_plus(address, transfer->size);
    }
}

static void execute(struct machine *machine, uint32_t word, uint64_t address,
                    struct accessor *accessor)
{
    struct machine before = *machine;
    for (unsigned i = 0; i < A64_SP; i++)
        if (a64_written(word) >> i & 1)
            machine->registers[i] = value_of(&before, word, address);
    struct a64_transfer transfer;
    if (a64_read_transfer(word, &transfer) && transfer.loads && transfer.base != A64_SP)
        load(machine, &before, &transfer, accessor);
}

void cpu_read_accessor(const unsigned char *code, size_t size, uint64_t address,
                       struct accessor *accessor)
{
    struct machine machine = {
        .registers = {[0].root = FROM_ARGUMENT, [2].root = FROM_THIRD_ARGUMENT}};
    *accessor = (struct accessor){0};
    for (unsigned i = 0; i < ACCESSOR_MOST_INSTRUCTIONS && i < size / A64_LENGTH; i++) {
        uint32_t word = a64_at(code, i);
        if (a64_is_return(word))
            accessor->result = machine.registers[0];
        if ((word & 0x7c000000) == 0x14000000 || (word & 0xfe000000) == 0xd6000000)
            return;
        execute(&machine, word, address + (uint64_t)i * A64_LENGTH, accessor);
    }
}

/* The variables follow the two words that the thread pointer points to. */
int64_t cpu_thread_locals_offset(uint64_t size, uint64_t alignment)
{
    (void)size;
    return alignment > 16 ? (int64_t)alignment : 16;
}
