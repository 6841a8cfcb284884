#include "arch/accessor.h"

#include <Zydis/Zydis.h>

enum { GENERAL_REGISTERS = 16, MOST_INSTRUCTIONS = 32 };

struct machine {
    struct origin registers[GENERAL_REGISTERS];
    struct origin scratch; /* stands for every other register */
    uint64_t next;         /* the address of the next instruction */
};

static struct origin *register_of(struct machine *machine, ZydisRegister name)
{
    name = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    machine->scratch = (struct origin){0};
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? &machine->registers[name - ZYDIS_REGISTER_RAX]
               : &machine->scratch;
}

static struct origin address_of(struct machine *machine, const ZydisDecodedOperandMem *memory)
{
    struct origin origin = {0};
    if (memory->index != ZYDIS_REGISTER_NONE)
        return origin;
    if (memory->segment == ZYDIS_REGISTER_FS)
        origin.root = memory->base == ZYDIS_REGISTER_NONE ? FROM_THREAD_POINTER : FROM_UNKNOWN;
    else if (memory->base == ZYDIS_REGISTER_RIP)
        origin = (struct origin){FROM_MODULE, 0, {(int64_t)machine->next}};
    else
        origin = *register_of(machine, memory->base);
    origin.offsets[origin.loads] += memory->disp.value;
    return origin;
}

static struct origin load_from(struct origin address)
{
    /* The word at the thread pointer is the thread pointer. */
    if (address.root == FROM_THREAD_POINTER && !address.loads && !address.offsets[0])
        return address;
    return address.loads++ < ORIGIN_MOST_LOADS ? address : (struct origin){0};
}

static void execute(struct machine *machine, const ZydisDecodedInstruction *in,
                    const ZydisDecodedOperand *operands, struct accessor *accessor)
{
    const ZydisDecodedOperand *from = &operands[1];
    bool moves = in->mnemonic == ZYDIS_MNEMONIC_MOV || in->mnemonic == ZYDIS_MNEMONIC_MOVZX;
    struct origin value = {0};
    if (in->mnemonic == ZYDIS_MNEMONIC_LEA)
        value = address_of(machine, &from->mem);
    else if (moves && from->type == ZYDIS_OPERAND_TYPE_MEMORY)
        value = load_from(address_of(machine, &from->mem));
    else if (moves && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        value = *register_of(machine, from->reg.value);

    for (const ZydisDecodedOperand *o = operands; o < operands + in->operand_count_visible; o++) {
        if (o->type != ZYDIS_OPERAND_TYPE_MEMORY || !(o->actions & ZYDIS_OPERAND_ACTION_READ) ||
            in->mnemonic == ZYDIS_MNEMONIC_NOP)
            continue;
        if (accessor->count < ACCESSOR_MOST_FIELDS)
            accessor->fields[accessor->count] =
                (struct field){address_of(machine, &o->mem), o->size / 8};
        accessor->count++;
    }
    for (const ZydisDecodedOperand *o = operands; o < operands + in->operand_count; o++)
        if (o->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            (o->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            *register_of(machine, o->reg.value) = o == operands ? value : (struct origin){0};
}

void cpu_read_accessor(const unsigned char *code, size_t size, uint64_t address,
                       struct accessor *accessor)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    struct machine machine = {.next = address};
    register_of(&machine, ZYDIS_REGISTER_RDI)->root = FROM_ARGUMENT;
    *accessor = (struct accessor){0};
    for (int i = 0; i < MOST_INSTRUCTIONS; i++) {
        ZydisDecodedInstruction in;
        ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = {0};
        size_t done = machine.next - address;
        if (!ZYAN_SUCCESS(
                ZydisDecoderDecodeFull(&decoder, code + done, size - done, &in, operands)) ||
            in.mnemonic == ZYDIS_MNEMONIC_CALL || in.mnemonic == ZYDIS_MNEMONIC_JMP)
            return;
        if (in.mnemonic == ZYDIS_MNEMONIC_RET) {
            accessor->result = *register_of(&machine, ZYDIS_REGISTER_RAX);
            return;
        }
        machine.next += in.length;
        execute(&machine, &in, operands, accessor);
    }
}

int64_t cpu_thread_locals_offset(uint64_t size, uint64_t alignment)
{
    return (int64_t)(-size & -(alignment ? alignment : 1));
}
