/* The memory and the flags of an evaluation, as each CPU's instructions use them. */
#include "arch/evaluate.h"

#include <string.h>

__attribute__((nonnull)) static unsigned char *in_stack(struct evaluation *evaluation,
                                                        uint64_t address, unsigned size)
{
    uint64_t offset = address - (EVALUATION_TOP - sizeof(evaluation->stack));
    return offset <= sizeof(evaluation->stack) - size ? evaluation->stack + offset : NULL;
}

uint64_t evaluation_load(struct evaluation *evaluation, uint64_t address, unsigned size)
{
    uint64_t value = 0;
    const unsigned char *own = in_stack(evaluation, address, size);
    if (size <= sizeof(value) && own)
        memcpy(&value, own, size);
    else if (size > sizeof(value) || !evaluation->read(evaluation->arg, address, &value, size))
        evaluation->failed = true;
    return value;
}

void evaluation_store(struct evaluation *evaluation, uint64_t address, uint64_t value,
                      unsigned size)
{
    unsigned char *own = size <= sizeof(value) ? in_stack(evaluation, address, size) : NULL;
    if (own)
        memcpy(own, &value, size);
    else
        evaluation->failed = true;
}

uint64_t evaluation_compare(struct evaluation *evaluation, uint64_t a, uint64_t b, unsigned size)
{
    uint64_t difference = low_bytes(a - b, size);
    evaluation->is_zero = !difference;
    evaluation->is_negative = (int64_t)sign_extended(difference, size) < 0;
    evaluation->has_borrow = low_bytes(a, size) < low_bytes(b, size);
    evaluation->has_overflow = (int64_t)sign_extended((a ^ b) & (a ^ difference), size) < 0;
    return difference;
}

bool evaluation_holds(struct evaluation *evaluation, unsigned test)
{
    bool is_not_less = evaluation->is_negative == evaluation->has_overflow;
    const bool holds[] = {evaluation->is_zero,
                          !evaluation->has_borrow,
                          evaluation->is_negative,
                          evaluation->has_overflow,
                          !evaluation->has_borrow && !evaluation->is_zero,
                          is_not_less,
                          is_not_less && !evaluation->is_zero,
                          true};
    return holds[test / 2 % 8] != (test & 1);
}
