#include "timing/body.h"

#include <inttypes.h>
#include <stdlib.h>

enum { LARGEST_BODY = 1 << 20, LONGEST_LEAD_IN = 4, LONGEST_INSTANT = 24, LOCK_PREFIX = 0xf0 };

static bool is_inside(const struct body *body, uint64_t address)
{
    return address >= body->start && address < body->end;
}

static bool jumps_directly(const struct instruction *instruction)
{
    return instruction->goes == GOES_JUMP || instruction->goes == GOES_BRANCH;
}

static bool refuse_at(const struct body *body, uint64_t address, const char *what,
                      struct error *error)
{
    return fail(error, "its exits cannot all be found, as it %s at offset 0x%" PRIx64, what,
                address - body->code->bias);
}

/* The kernel runs the file's instruction in place of a probed one, so memory must have the same. */
static bool is_as_in_file(const struct body *body, const unsigned char *file,
                          const struct target *target)
{
    size_t size = body->end - body->start;
    AUTO_FREE unsigned char *memory = xmalloc(size);
    if (target_read(target, body->start, memory, size) != (ssize_t)size)
        return false;
    for (size_t at = 0; at + CPU_TRAP_SIZE <= size; at += CPU_TRAP_SIZE)
        if (memcmp(memory + at, file + at, CPU_TRAP_SIZE) != 0 &&
            memcmp(memory + at, &(uint32_t){CPU_TRAP}, CPU_TRAP_SIZE) != 0)
            return false;
    return true;
}

static bool mark_targets(struct body *body, const unsigned char *bytes, struct error *error)
{
    VEC_FOR (step, body->steps) {
        uint64_t to = step->instruction.target;
        if (!is_inside(body, to))
            continue;
        if (step->instruction.goes == GOES_CALL && to != body->start)
            return refuse_at(body, step->address, "calls into its own midst", error);
        if (!jumps_directly(&step->instruction))
            continue;
        /* glibc has jumped over a lock prefix where there is only one thread. */
        bool skips_prefix = to > body->start && bytes[to - body->start - 1] == LOCK_PREFIX;
        struct step_at *target = VEC_FIND(body->steps, to);
        if (!target && !(skips_prefix && (target = VEC_FIND(body->steps, to - 1))))
            return refuse_at(body, step->address, "jumps into the midst of an instruction", error);
        target->is_target = true;
    }
    return true;
}

/* What nothing leads to is the cases of a switch, the handlers of exceptions, or data. */
static bool mark_reached(struct body *body, struct error *error)
{
    bool falls_in = true, may_hide_code = false;
    const struct step_at *last = NULL, *hidden = NULL;
    VEC_FOR (step, body->steps) {
        const struct instruction *instruction = &step->instruction;
        step->is_reached = falls_in || step->is_target;
        falls_in = step->is_reached && instruction->goes <= GOES_BRANCH;
        may_hide_code |= step->is_reached &&
                         (instruction->goes == GOES_CALL || instruction->goes == GOES_ANYWHERE);
        last = instruction->padding ? last : step;
        hidden = hidden || step->is_reached || instruction->padding ? hidden : step;
    }
    if (hidden && !may_hide_code && !body->is_cold)
        return refuse_at(body, hidden->address, "has what may be data", error);
    VEC_FOR (step, body->steps) {
        uint64_t to = step->instruction.target;
        const struct step_at *used = VEC_FIND(body->steps, to);
        if (is_inside(body, to) && !(used && used->is_reached) &&
            !jumps_directly(&step->instruction))
            return refuse_at(body, to, "has what may be data", error);
    }
    return !last || !last->is_reached || last->instruction.goes == GOES_CALL ||
           last->instruction.goes > GOES_BRANCH ||
           refuse_at(body, body->end, "runs on into other code", error);
}

bool body_read(struct body *body, const struct space *space, struct error *error)
{
    const struct code *code = body->code;
    size_t size = body->end - body->start, available;
    const unsigned char *bytes =
        image_at(code->module->image, body->start - code->bias, &available);
    if (!bytes || size > available || size > LARGEST_BODY || body->end > code->end)
        return fail(error, "its size of %zu bytes is beyond its file or the limit of 1 MiB", size);
    if (maps_may_be_copy(code->mapping))
        return fail(error, "its code has been copied out of its file, as to huge pages");
    if (!is_as_in_file(body, bytes, space->target))
        return fail(error, "its code in memory is not that of its file");

    struct step_at step = {0};
    for (size_t at = 0; at < size; at += step.instruction.length) {
        step.address = body->start + at;
        if (!cpu_decode(bytes + at, size - at, step.address, &step.instruction))
            return refuse_at(body, step.address, "has bytes that are no known instruction", error);
        VEC_PUSH(body->steps, step);
    }
    return mark_targets(body, bytes, error) && mark_reached(body, error);
}

/* Whether a probe after it still sees each call once, and as it began. */
static bool can_pass(const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->effect_count; i++)
        if (instruction->effects[i].kind != FP_LOST)
            return false;
    return instruction->goes == GOES_ON && !instruction->may_take_long;
}

const struct step_at *body_entry(const struct body *body)
{
    const struct step_at *best = NULL;
    for (size_t i = 0; i < MIN(body->steps.count, LONGEST_LEAD_IN); i++) {
        const struct step_at *step = &body->steps.items[i];
        if (i && step->is_target)
            break;
        if (step->instruction.probing == PROBE_EMULATED)
            return step;
        if (!best && step->instruction.probing == PROBE_STEPPED)
            best = step;
        if (!can_pass(&step->instruction))
            break;
    }
    return best;
}

bool body_is_instant(const struct body *body)
{
    for (size_t i = 0; i < MIN(body->steps.count, LONGEST_INSTANT); i++) {
        const struct instruction *instruction = &body->steps.items[i].instruction;
        if (instruction->goes != GOES_ON || !instruction->is_brief)
            return instruction->goes == GOES_BACK;
    }
    return false;
}

bool body_may_leave(const struct body *body, const struct step_at *step)
{
    const struct instruction *instruction = &step->instruction;
    if (jumps_directly(instruction))
        return instruction->target == body->start || !is_inside(body, instruction->target);
    return instruction->goes == GOES_BACK ||
           (instruction->goes == GOES_ANYWHERE && !instruction->is_switch) ||
           instruction->goes == GOES_IMPORT;
}
