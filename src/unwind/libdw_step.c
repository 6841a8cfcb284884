#include "unwind/table.h"

#include <dwarf.h>
#include <stdlib.h>

static bool load(struct step *step, uint64_t *value)
{
    uint64_t address = *value;
    bool found = step->read(step->arg, address, value);
    if (!found)
        step->missed = address;
    return found;
}

/* Evaluates the only expressions that compilers put in these tables: they start from a register,
 * add constants, and load from the result. Any other fails. */
static enum step_result evaluate(struct step *step, const Dwarf_Op *ops, size_t count, uint64_t cfa,
                                 uint64_t *value)
{
    for (const Dwarf_Op *op = ops; op < ops + count; op++) {
        bool numbered = op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31;
        if (numbered || op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
            uint64_t number = numbered ? (uint64_t)op->atom - DW_OP_breg0 : op->number;
            if (number >= CPU_REGISTERS || !register_known(step->from, (unsigned)number))
                return STEP_NO_REGISTER;
            *value = step->from->value[number];
            *value += numbered ? op->number : op->atom == DW_OP_bregx ? op->number2 : 0;
        } else if (op->atom == DW_OP_call_frame_cfa) {
            *value = cfa;
        } else if (op->atom == DW_OP_plus_uconst) {
            *value += op->number;
        } else if (op->atom != DW_OP_stack_value &&
                   (op->atom != DW_OP_deref || !load(step, value))) {
            return STEP_FAILED;
        }
    }
    return STEP_OK;
}

/* The return address is still in the register in which it came. */
static enum step_result take_link(struct step *step, unsigned number)
{
    if (number == CPU_PC || !register_known(step->from, number))
        return number == CPU_PC ? STEP_FAILED : STEP_NO_REGISTER;
    register_set(&step->to, CPU_PC, step->from->value[number]);
    return STEP_OK;
}

static enum step_result restore(struct step *step, Dwarf_Frame *frame, unsigned number, int column,
                                uint64_t cfa)
{
    Dwarf_Op storage[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, column, storage, &ops, &count) != 0)
        return STEP_FAILED;
    if (count == 0 && number == CPU_PC)
        return ops ? STEP_ROOT : take_link(step, (unsigned)column);
    /* The register counts as unchanged even if libdw calls it undefined, as its defaults omit rbx.
     */
    if (count == 0) {
        if (register_known(step->from, number))
            register_set(&step->to, number, step->from->value[number]);
        return STEP_OK;
    }

    uint64_t value = 0;
    enum step_result result = evaluate(step, ops, count, cfa, &value);
    bool in_memory = ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx;
    if (result == STEP_OK && in_memory && !load(step, &value))
        result = STEP_FAILED;
    if (result == STEP_OK)
        register_set(&step->to, number, value);
    return result;
}

enum step_result libdw_step(struct step *step, Dwarf_CFI *cfi, const struct fde *fde)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *ops;
    size_t count;
    if (!cfi || dwarf_cfi_addrframe(cfi, step->address - step->code->bias, &frame) != 0)
        return STEP_NO_TABLE;
    step->function_start = fde->start;
    step->function_end = fde->end;
    int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (return_column < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
        return STEP_FAILED;

    uint64_t cfa = 0;
    enum step_result result = evaluate(step, ops, count, 0, &cfa);
    if (result != STEP_OK)
        return result;
    step->to = (struct registers){0};
    register_set(&step->to, CPU_SP, cfa);
    for (size_t i = KEPT_FP; i < CPU_KEPT; i++)
        if (cpu_kept[i] != CPU_LINK)
            restore(step, frame, cpu_kept[i], cpu_kept[i], cfa);
    return restore(step, frame, CPU_PC, return_column, cfa);
}
