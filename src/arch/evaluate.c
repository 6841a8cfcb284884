#include "arch/evaluate.h"

enum { MOST_STEPS = 400 };

bool evaluate(struct evaluation *evaluation, uint64_t function, const uint64_t arguments[2],
              uint64_t *result)
{
    const uint64_t *returned = cpu_begin_call(evaluation, arguments);
    evaluation->pc = function;
    for (size_t step = 0, size; step < MOST_STEPS && !evaluation->failed; step++) {
        if (evaluation->pc == EVALUATION_TOP) {
            *result = *returned;
            return true;
        }
        const unsigned char *code = evaluation->code_at(evaluation->arg, evaluation->pc, &size);
        if (!code)
            break;
        cpu_execute(evaluation, code, size);
    }
    return false;
}
