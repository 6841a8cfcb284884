#include "sample/resolve.h"

#include "capture/stack_copier.h"

#include <errno.h>
#include <stdlib.h>

void resolver_init(struct resolver *resolver)
{
    *resolver = (struct resolver){0};
    rules_init(&resolver->rules);
}

void resolver_deinit(struct resolver *resolver)
{
    rules_deinit(&resolver->rules);
    free(resolver->walk.frames.items);
}

/* Only the main thread outlives an exec, so later threads of a round need no check. */
static bool has_called_exec(struct space *space, const struct capture *capture)
{
    bool due = !space->done.exec_checked || capture->tid == capture->pid;
    space->done.exec_checked = true;
    return due && space->target->ops->has_called_exec(space->target);
}

/* Whether each library in the walk cannot be unloaded, or was seen in place with the copy. */
static bool libraries_are_sure(struct space *space, const struct captured_stack *stack,
                               const struct walk *walk)
{
    bool sure = true;
    for (size_t i = walk->frames.count; i-- > 0;) {
        struct code *code = walk->frames.items[i].code;
        if (!code->pinned && code->module && code->resolved > stack->checked.resolved) {
            space_try_to_pin(space, code, walk->end == WALK_ROOT && i + 1 == walk->frames.count);
            sure = sure && code->pinned;
        }
    }
    return sure;
}

/* Reads the map again, and returns whether code has changed. If not, it is the round's last time.
 */
static bool refresh_map(struct space *space)
{
    unsigned before = space->generation;
    if (space_refresh(space) == -ESRCH)
        space_reset(space);
    space->done.map_read = space->generation == before;
    return !space->done.map_read;
}

/* Whether code that has no image is still what the map says. A library may have taken its place. */
static bool unnamed_code_stays(struct space *space, const struct walk *walk)
{
    VEC_FOR (frame, walk->frames) {
        if (frame->code->module && frame->code->module->image)
            continue;
        space->needs_refresh |= space_is_due_refresh(space);
        if (!space_still_maps(space, frame->code, frame->address))
            return false;
    }
    return true;
}

/* Whether the address where the walk found no code shows signs of being in some. */
static bool ran_into_new_code(const struct space *space, const struct walk *walk)
{
    const struct target *target = space->target;
    const struct mapping *mapping = maps_find(&space->maps, walk->unmapped);
    if (walk->unmapped_is_exact)
        return true;
    if (mapping && mapping->inode) /* to read a file's page could block */
        return target->ops->has_unmapped(target, mapping);
    struct code_window code = {.address = walk->unmapped};
    enum { LONGEST_CALL = 8 };
    return target_read(target, walk->unmapped - LONGEST_CALL,
                       code.bytes + CODE_BEFORE - LONGEST_CALL, LONGEST_CALL) == LONGEST_CALL &&
           (cpu_follows_direct_call(&code) || cpu_follows_indirect_call(&code));
}

/* A walk can end at the same bad address in every round, which is no reason for a new map. */
static bool wants_new_map(struct space *space, const struct walk *walk)
{
    if (space->done.map_read)
        return false;
    if (!unnamed_code_stays(space, walk))
        return true;
    if (walk->end == WALK_ROOT || (walk->end != WALK_UNMAPPED && !walk->missed))
        return false;
    return space_is_due_refresh(space) || (walk->unmapped && ran_into_new_code(space, walk)) ||
           (walk->missed && space_lacks_memory(space, walk->missed));
}

static uint64_t digest_of(const struct walk *walk)
{
    uint64_t digest = walk->last_sp;
    VEC_FOR (frame, walk->frames)
        digest = (digest ^ frame->pc) * 0x100000001b3 + (digest >> 40);
    return digest;
}

/*
 * A stop makes a thread run twice: to stop, and to go back to sleep. If it has done no more than
 * that, the registers from the stop still hold.
 */
static void recall_registers(struct resolver *resolver, struct space *space,
                             const struct capture *capture, const struct walk_memory *remembered)
{
    const uint64_t *value = remembered->registers.value;
    struct stack_copy copy = capture->stack->copy;
    if (capture->counters.switches - remembered->switches > 2 ||
        value[CPU_SP] != capture->stack->seen.sp || value[CPU_PC] != capture->stack->seen.pc)
        return;
    for (size_t i = KEPT_FP; i < CPU_KEPT; i++)
        register_set(&copy.registers, cpu_kept[i], value[cpu_kept[i]]);
    walk_stack(&resolver->walk, &resolver->rules, space, &copy);
    if (digest_of(&resolver->walk) != remembered->digest)
        walk_stack(&resolver->walk, &resolver->rules, space, &capture->stack->copy);
}

/* For a copy from before a change of the map. True if all its frames are in code that stays. */
static bool walk_outdated(struct resolver *resolver, struct space *space,
                          const struct captured_stack *stack)
{
    struct walk *walk = &resolver->walk;
    if (space->needs_reset)
        return false;
    /* Even a walk that fails opens the new libraries, which the next copy is checked against. */
    walk_stack(walk, &resolver->rules, space, &stack->copy);
    bool is_sure = walk->end == WALK_ROOT && !stack->is_torn && space->target->sees_exec &&
                   stack->generation >= space->first_generation;
    for (size_t i = walk->frames.count; is_sure && i-- > 0;) {
        struct code *code = walk->frames.items[i].code;
        if (code->module && !code->pinned)
            space_try_to_pin(space, code, i + 1 == walk->frames.count);
        is_sure = code->module && code->pinned && code->module->fingerprint;
    }
    return is_sure;
}

/* Returns false if the map proves out of date. */
static bool walk_capture(struct resolver *resolver, struct space *space,
                         const struct capture *capture, const struct walk_memory *remembered)
{
    const struct captured_stack *stack = capture->stack;
    struct walk *walk = &resolver->walk;
    if (has_called_exec(space, capture) ||
        (stack->checked.changed && stack->generation == space->generation))
        space_reset(space);
    if (stack->generation != space->generation)
        return walk_outdated(resolver, space, stack);
    walk_stack(walk, &resolver->rules, space, &stack->copy);
    if (stack->is_newborn && walk->frames.count == 1) /* its stack is still empty */
        walk->end = WALK_ROOT;
    if (walk->end == WALK_IN_DOUBT && capture->method == CAPTURE_ASLEEP)
        recall_registers(resolver, space, capture, remembered);

    if (!libraries_are_sure(space, stack, walk))
        return false;
    if (!wants_new_map(space, walk))
        return true;
    /* If no code has changed, the frames still point into the old map, so it is walked again. */
    return !refresh_map(space) && walk_capture(resolver, space, capture, remembered);
}

static bool is_known_sleep(const struct walk_memory *remembered, const struct walk *walk)
{
    uint64_t digest = digest_of(walk);
    for (size_t i = 0; walk->end == WALK_ROOT && i < COUNT_OF(remembered->sleeps); i++)
        if (remembered->sleeps[i] == digest)
            return true;
    return false;
}

/* A torn copy will do if it has the very frames that the thread has slept with before. */
static bool matches_earlier_sleep(struct resolver *resolver, struct space *space,
                                  const struct capture *capture,
                                  const struct walk_memory *remembered)
{
    struct walk *walk = &resolver->walk;
    walk_stack(walk, &resolver->rules, space, &capture->stack->copy);
    if (is_known_sleep(remembered, walk))
        return true;
    walk->frames.count = MIN(walk->frames.count, 1);
    walk->end = WALK_LOST;
    return false;
}

enum resolution resolve(struct resolver *resolver, struct space *space,
                        const struct capture *capture, struct walk_memory *remembered)
{
    struct walk *walk = &resolver->walk;
    resolver->hints = capture->stack->hints;
    if (capture->stack->is_torn && capture->stack->generation == space->generation &&
        !matches_earlier_sleep(resolver, space, capture, remembered))
        return TORN;
    if (!walk_capture(resolver, space, capture, remembered)) {
        walk->frames.count = 0;
        walk->end = WALK_LOST;
        return STALE_MAP;
    }
    if (capture->stack->is_bare)
        return RESOLVED;
    if (capture->method == CAPTURE_STOPPED && capture->request.needs_registers) {
        remembered->registers = capture->stack->copy.registers;
        remembered->digest = digest_of(walk);
        remembered->switches = capture->counters.switches;
    }
    if (capture->method == CAPTURE_ASLEEP && walk->end == WALK_ROOT &&
        !is_known_sleep(remembered, walk))
        remembered->sleeps[remembered->next_sleep++ % COUNT_OF(remembered->sleeps)] =
            digest_of(walk);
    if (stack_hints_learn(&resolver->hints, &capture->stack->copy, &space->maps, walk) ||
        (capture->stack->has_holes && walk->end != WALK_ROOT))
        return NEEDS_MORE_STACK;
    return walk->end == WALK_IN_DOUBT && capture->method == CAPTURE_ASLEEP ? NEEDS_REGISTERS
                                                                           : RESOLVED;
}
