#include "wait/resumed_call.h"

static bool is_cancel_helper(const struct walk_frame *frame)
{
    const struct module *module = frame->code->module;
    return module && module->image && module_recognize(module, frame->function);
}

long resumed_call_number(const struct space *space, const struct stack_copy *copy,
                         const struct walk *walk)
{
    const struct walk_frame *frames = walk->frames.items;
    struct code_window code;
    code_window_read(&code, &(struct flow_place){space, frames->code, frames->pc, true});
    if (!cpu_follows_system_call(&code))
        return NO_SYSTEM_CALL;
    long spelled = cpu_call_number(&code);
    if (spelled >= 0 || CPU_HAS_LINK) /* such a CPU passes seven arguments in registers */
        return spelled >= 0 ? spelled : UNKNOWN_CALL;

    size_t caller = 0;
    while (caller < walk->frames.count && is_cancel_helper(&frames[caller]))
        caller++;
    /* A seventh argument is the word at the caller's SP. */
    uint64_t number;
    return caller && caller < walk->frames.count &&
                   stack_copy_read(copy, frames[caller].sp, &number)
               ? (long)number
               : UNKNOWN_CALL;
}
