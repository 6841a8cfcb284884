#include "glibc/cancel.h"

#include "arch/instruction.h"

/* Each calls the one before it. */
static const char *const helpers[] = {"__syscall_cancel_arch", "__internal_syscall_cancel",
                                      "__syscall_cancel"};

enum { MOST_INSTRUCTIONS = 128, MOST_PATHS = 8 };

/* One way from a function's entry to a call. SP and FP are relative to the entry's SP. */
struct path {
    uint64_t address;
    int64_t sp, fp;
    bool has_fp;
    bool took_number; /* it has loaded the seventh argument */
};

static void pass(struct path *path, const struct instruction *instruction)
{
    int64_t offset = instruction->loads.offset;
    path->took_number |=
        instruction->moves_seventh ||
        (instruction->loads.base == LOADS_BY_SP && path->sp + offset == CPU_WORD) ||
        (instruction->loads.base == LOADS_BY_FP && path->has_fp && path->fp + offset == CPU_WORD);
    for (unsigned i = 0; i < instruction->effect_count; i++) {
        const struct effect *effect = &instruction->effects[i];
        if (effect->kind == SP_ADD) {
            path->sp += effect->amount;
        } else if (effect->kind == FP_FROM_SP) {
            path->fp = path->sp + effect->amount;
            path->has_fp = true;
        }
    }
    path->address += instruction->length;
}

/* The function that this one calls first once it has loaded its seventh argument, or 0. */
static uint64_t passes_number_to(const struct image *image, uint64_t function)
{
    struct path paths[MOST_PATHS] = {{.address = function}};
    size_t count = 1;
    for (unsigned seen = 0; count && seen < MOST_INSTRUCTIONS; seen++) {
        struct path path = paths[--count];
        struct instruction instruction;
        size_t size;
        const unsigned char *code = image_at(image, path.address, &size);
        if (!code || !cpu_decode(code, size, path.address, &instruction))
            return 0;
        pass(&path, &instruction);
        if (instruction.goes == GOES_CALL && path.took_number)
            return instruction.target;
        bool goes_on = instruction.goes == GOES_ON || instruction.goes == GOES_BRANCH;
        if ((instruction.goes == GOES_BRANCH || instruction.goes == GOES_JUMP) &&
            count + 1 < MOST_PATHS) {
            paths[count] = path;
            paths[count++].address = instruction.target;
        }
        if (goes_on)
            paths[count++] = path;
    }
    return 0;
}

const char *glibc_cancel_helper_at(const struct image *image, uint64_t function)
{
    for (size_t i = 0; function && i < COUNT_OF(helpers); i++) {
        size_t size;
        const unsigned char *code = image_at(image, function, &size);
        if (code && cpu_is_cancellable_call(code, size))
            return helpers[i];
        function = passes_number_to(image, function);
    }
    return NULL;
}

bool glibc_is_cancel_helper(const char *name)
{
    /* Debuggers also show two labels that lie inside __syscall_cancel_arch. */
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(helpers); i++)
        if (strcmp(name, helpers[i] + strlen("__")) == 0)
            return true;
    return strcmp(name, "syscall_cancel_arch_start") == 0 ||
           strcmp(name, "syscall_cancel_arch_end") == 0;
}
