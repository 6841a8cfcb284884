#include "arch/accessor.h"

#include "arch/x86_64_decoder.h"
#include "util/alloc.h"

static const x86_reg general[] = {X86_REG_RAX, X86_REG_RBX, X86_REG_RCX, X86_REG_RDX,
                                  X86_REG_RSI, X86_REG_RDI, X86_REG_RBP, X86_REG_RSP,
                                  X86_REG_R8,  X86_REG_R9,  X86_REG_R10, X86_REG_R11,
                                  X86_REG_R12, X86_REG_R13, X86_REG_R14, X86_REG_R15};

struct machine {
    struct origin registers[COUNT_OF(general)];
    struct origin scratch; /* stands for every other register */
    uint64_t next;         /* the address of the next instruction */
};

static struct origin *register_of(struct machine *machine, unsigned name)
{
    for (size_t i = 0; i < COUNT_OF(general); i++)
        if (general[i] == x86_whole_register(name))
            return &machine->registers[i];
    machine->scratch = (struct origin){0};
    return &machine->scratch;
}

static struct origin address_of(struct machine *machine, const x86_op_mem *memory)
{
    struct origin origin = {0};
    if (memory->index != X86_REG_INVALID)
        return origin;
    if (memory->segment == X86_REG_FS)
        origin.root = memory->base == X86_REG_INVALID ? FROM_THREAD_POINTER : FROM_UNKNOWN;
    else if (memory->base == X86_REG_RIP)
        origin = (struct origin){FROM_MODULE, 0, {(int64_t)machine->next}};
    else
        origin = *register_of(machine, memory->base);
    return origin_plus(origin, memory->disp);
}

static struct origin load_from(struct origin address)
{
    /* The word at the thread pointer is the thread pointer. */
    bool is_self = address.root == FROM_THREAD_POINTER && !address.loads && !address.offsets[0];
    return is_self ? address : origin_load(address);
}

static void execute(struct machine *machine, const cs_insn *in, struct accessor *accessor)
{
    const cs_x86 *x86 = &in->detail->x86;
    const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];
    bool moves = in->id == X86_INS_MOV || in->id == X86_INS_MOVZX;
    struct origin value = {0};
    if (in->id == X86_INS_LEA)
        value = address_of(machine, &from->mem);
    else if (moves && from->type == X86_OP_MEM)
        value = load_from(address_of(machine, &from->mem));
    else if (moves && from->type == X86_OP_REG)
        value = *register_of(machine, from->reg);

    bool reads = in->id != X86_INS_LEA && in->id != X86_INS_NOP;
    for (const cs_x86_op *o = to + x86_only_stores(in); reads && o < to + x86->op_count; o++)
        if (o->type == X86_OP_MEM)
            accessor_add_field(accessor, address_of(machine, &o->mem), o->size);
    for (size_t i = 0; i < COUNT_OF(general); i++)
        if (x86_writes(in, general[i]))
            machine->registers[i] = value;
}

void cpu_read_accessor(const unsigned char *code, size_t size, uint64_t address,
                       struct accessor *accessor)
{
    struct machine machine = {.next = address};
    register_of(&machine, X86_REG_RDI)->root = FROM_ARGUMENT;
    register_of(&machine, X86_REG_RDX)->root = FROM_THIRD_ARGUMENT;
    *accessor = (struct accessor){0};
    for (int i = 0; i < ACCESSOR_MOST_INSTRUCTIONS; i++) {
        size_t done = machine.next - address;
        const cs_insn *in = x86_decode(code + done, size - done, machine.next);
        if (!in || in->id == X86_INS_CALL || in->id == X86_INS_JMP)
            return;
        if (in->id == X86_INS_RET) {
            accessor->result = *register_of(&machine, X86_REG_RAX);
            return;
        }
        machine.next += in->size;
        execute(&machine, in, accessor);
    }
}

int64_t cpu_thread_locals_offset(uint64_t size, uint64_t alignment)
{
    return (int64_t)(-size & -(alignment ? alignment : 1));
}
