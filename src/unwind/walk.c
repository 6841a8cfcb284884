#include "unwind/walk.h"

#include "unwind/frame_pointer.h"

/* Each switch is remembered, so that a corrupt stack cannot lead in a circle. */
enum { MOST_STACK_SWITCHES = 64 };

struct frame_state {
    struct registers registers;
    struct flow_place place;
    const struct rule *rule;
    bool is_dead_end;       /* the PC is in a file that a core lacks, so the walk ends here */
    bool sp_is_lower_bound; /* its true SP can be higher */
    bool has_bad_call;      /* see struct walk_frame */
    uint64_t bad_callee;
};

struct walker {
    struct walk *walk;
    struct rules *rules;
    struct space *space;
    const struct stack_copy *copy;
    bool infers;    /* a step has gone by inference */
    size_t sure;    /* how many frames came before that */
    bool recovered; /* a frame pointer has come from recover_fp() */
    size_t switch_count;
    uint64_t switches[MOST_STACK_SWITCHES]; /* the SP before each */
};

static bool read_stack(void *arg, uint64_t address, uint64_t *word)
{
    const struct walker *walker = arg;
    return stack_copy_read(walker->copy, address, word);
}

static bool read_needed(struct walker *walker, uint64_t address, uint64_t *word)
{
    bool found = stack_copy_read(walker->copy, address, word);
    if (!found)
        walker->walk->missed = address;
    return found;
}

static enum step_result follow_recipe(struct walker *walker, const struct recipe *recipe,
                                      const struct registers *from, struct registers *to)
{
    /* The registers that a recipe does not cover are carried over. A caller's table relies on one
     * of those only if the callee is known to keep it. */
    *to = *from;
    for (size_t i = 0; i < CPU_KEPT; i++) {
        to->known &= ~(UINT64_C(1) << cpu_kept[i]);
        const struct location *location = &recipe->of[i];
        bool needed = i < KEPT_FP;
        if (location->kind == LOCATION_LOST || !register_known(from, location->base)) {
            if (needed)
                return location->kind == LOCATION_LOST ? STEP_FAILED : STEP_NO_REGISTER;
            continue;
        }
        uint64_t value = from->value[location->base] + (uint64_t)(int64_t)location->offset;
        /* A table goes on saying where a register was saved, after the epilogue has taken it back.
         */
        bool is_restored = walker->copy->lacks_red_zone && !needed &&
                           location->kind != LOCATION_VALUE &&
                           walker->copy->registers.value[CPU_SP] - value - 1 < CPU_RED_ZONE;
        if (is_restored && register_known(from, cpu_kept[i]))
            register_set(to, cpu_kept[i], from->value[cpu_kept[i]]);
        else if (location->kind == LOCATION_VALUE ||
                 (needed ? read_needed(walker, value, &value) : read_stack(walker, value, &value)))
            register_set(to, cpu_kept[i], value);
        else if (needed)
            return STEP_FAILED;
    }
    return STEP_OK;
}

static enum step_result follow_link(struct walker *walker, const struct frame_state *frame,
                                    struct registers *to)
{
    struct walk *walk = walker->walk;
    struct stack_link link = {frame->place.code->module->runtime,
                              frame->registers.value[CPU_SP] + frame->rule->link_offset};
    if (!walk->link.runtime)
        walk->link = link;
    uint64_t missed = 0, sp = link.runtime->follow_link(walker->copy, link.address, &missed);
    if (!sp) {
        walk->missed = missed;
        return STEP_FAILED;
    }
    struct registers linked = {0};
    register_set(&linked, CPU_SP, sp);
    return follow_recipe(walker, &frame->rule->recipe, &linked, to);
}

static enum step_result follow_rule(struct walker *walker, const struct frame_state *frame,
                                    struct registers *to)
{
    uint64_t sp = frame->registers.value[CPU_SP];
    if (frame->rule->kind == RULE_SIGNAL) {
        to->known = CPU_ALL_KNOWN;
        for (unsigned i = 0; i < CPU_REGISTERS; i++)
            if (!read_needed(walker, sp + cpu_signal_slot(i), &to->value[i]))
                return STEP_FAILED;
        return STEP_OK;
    }
    if (frame->rule->kind == RULE_LINKED)
        return follow_link(walker, frame, to);
    if (frame->rule->kind != RULE_EXPRESSION)
        return follow_recipe(walker, &frame->rule->recipe, &frame->registers, to);

    struct step step = {.code = frame->place.code,
                        .pc = frame->place.pc,
                        .address = frame->place.pc - !frame->place.exact,
                        .from = &frame->registers,
                        .read = read_stack,
                        .arg = walker};
    enum step_result result = rules_step(walker->rules, &step);
    *to = step.to;
    if (result == STEP_FAILED)
        walker->walk->missed = step.missed;
    return result == STEP_OK || result == STEP_NO_REGISTER ? result : STEP_FAILED;
}

static void begin_inference(struct walker *walker)
{
    if (!walker->infers)
        walker->sure = walker->walk->frames.count;
    walker->infers = true;
}

static bool supply_fp(struct walker *walker, struct frame_state *frame)
{
    uint64_t fp;
    if (register_known(&frame->registers, CPU_FP) ||
        !recover_fp(walker->rules, walker->space, walker->copy, &frame->place,
                    frame->registers.value[CPU_SP], &fp))
        return false;
    begin_inference(walker);
    walker->recovered = true;
    register_set(&frame->registers, CPU_FP, fp);
    return true;
}

/* Whether its table says that it was jumped to, and jumps back, as glibc's old lock stubs do. */
static bool is_stub(const struct rule *rule)
{
    const struct location *pc = &rule->recipe.of[KEPT_PC];
    return rule->kind == RULE_TABLE && pc->kind == LOCATION_VALUE && pc->base == CPU_PC;
}

/* How a frame came to be left for the one inside it. */
enum left_by { BY_CALL, BY_JUMP, BY_INTERRUPTION };

/*
 * A call through a bad pointer leaves its return address at SP, or in the link register. This turns
 * the frame into that of the caller. It is done only for a core, whose map cannot be out of date.
 * In a live process, such a PC is far more likely to be in code that is new.
 */
static bool undo_bad_call(struct walker *walker, struct frame_state *frame)
{
    uint64_t pc = frame->registers.value[CPU_PC], sp = frame->registers.value[CPU_SP], word;
    /* A return to a bad address leaves that just below SP, and nothing of use at SP. */
    if (CPU_HAS_LINK)
        word = frame->registers.value[cpu_kept[KEPT_LINK]];
    else if ((pc && read_stack(walker, sp - CPU_WORD, &word) && word == pc) ||
             !read_needed(walker, sp, &word))
        return false;
    const struct rule *rule = return_rule(walker->rules, walker->space, word);
    if (!rule || !rule->follows_call)
        return false;
    begin_inference(walker);
    frame->bad_callee = pc;
    register_set(&frame->registers, CPU_PC, word);
    register_set(&frame->registers, CPU_SP, sp + CPU_PUSHED);
    return true;
}

/* Finds the code and rule for a frame's registers. */
static enum walk_end locate(struct walker *walker, struct frame_state *frame, enum left_by left)
{
    frame->has_bad_call = left == BY_INTERRUPTION && walker->space->target->is_recorded &&
                          !space_code(walker->space, frame->registers.value[CPU_PC]) &&
                          undo_bad_call(walker, frame);
    bool exact = left == BY_INTERRUPTION && !frame->has_bad_call;
    uint64_t pc = frame->registers.value[CPU_PC] =
        space_unsigned(walker->space, frame->registers.value[CPU_PC]);
    frame->place =
        (struct flow_place){walker->space, space_code(walker->space, pc - !exact), pc, exact};
    if (!frame->place.code) {
        walker->walk->unmapped = pc;
        walker->walk->unmapped_is_exact = exact;
        return WALK_UNMAPPED;
    }
    frame->rule = rules_find(walker->rules, &frame->place);
    bool plausible = left != BY_CALL || frame->rule->follows_call ||
                     frame->rule->kind == RULE_SIGNAL || frame->rule->kind == RULE_ROOT;
    const struct module *module = frame->place.code->module;
    frame->is_dead_end = !plausible && module && !module->image && module->problem;
    if (plausible || frame->is_dead_end)
        return WALK_GOES_ON;
    /* Java's interpreter pushes a return address, and then jumps. */
    begin_inference(walker);
    return module ? WALK_LOST : WALK_GOES_ON;
}

/* Whether its rule is to be believed even if it leads to another stack. */
static bool may_switch_stacks(const struct frame_state *frame)
{
    return frame->rule->kind < RULE_FROM_ENTRY ||
           (frame->rule->kind == RULE_FROM_ENTRY && frame->rule->is_trusted);
}

/* Within one stack, each caller's SP is higher than its callee's. This check ends every loop. */
static bool makes_progress(struct walker *walker, const struct frame_state *frame, uint64_t next_sp)
{
    uint64_t sp = frame->registers.value[CPU_SP];
    /* Only an interrupted frame can have no size: vfork's, or a leaf with a link register. */
    if (next_sp > sp || (next_sp == sp && frame->place.exact))
        return true;
    bool switches_stack = frame->rule->kind == RULE_SIGNAL || frame->rule->kind == RULE_LINKED ||
                          is_stub(frame->rule) ||
                          (may_switch_stacks(frame) && stack_copy_part(walker->copy, next_sp) !=
                                                           stack_copy_part(walker->copy, sp));
    if (!switches_stack || walker->switch_count == MOST_STACK_SWITCHES)
        return false;
    for (size_t i = 0; i < walker->switch_count; i++)
        if (walker->switches[i] == sp)
            return false;
    walker->switches[walker->switch_count++] = sp;
    return true;
}

/* Checks the registers that a step gave. If the step was a guess and the caller makes a direct
 * call, then that call must be able to lead to this frame. */
static enum walk_end accept(struct walker *walker, const struct frame_state *frame,
                            struct frame_state *caller, enum step_result result, bool guessed)
{
    if (result != STEP_OK)
        return result == STEP_NO_REGISTER ? WALK_IN_DOUBT : WALK_LOST;
    if (!register_known(&caller->registers, CPU_PC) ||
        !register_known(&caller->registers, CPU_SP) ||
        !makes_progress(walker, frame, caller->registers.value[CPU_SP]))
        return WALK_LOST;
    bool exact = frame->rule->kind == RULE_SIGNAL || frame->rule->interrupts;
    enum walk_end end = locate(walker, caller,
                               exact                  ? BY_INTERRUPTION
                               : is_stub(frame->rule) ? BY_JUMP
                                                      : BY_CALL);
    if (end == WALK_GOES_ON && guessed && !exact && caller->rule->direct_call &&
        !rules_may_reach(walker->rules, &frame->place,
                         caller->place.pc + (uint64_t)caller->rule->callee))
        return WALK_LOST;
    return end;
}

/*
 * One of the two places where the stack is scanned; frame_pointer.h has the other.
 *
 * The function that a root calls often never returns, so with no table its frame has no known size.
 * But if the first return address above SP is a root's, there is no room for another frame between
 * them, and the root is the caller. The further a scan goes, the likelier it meets a stale address.
 */
static bool step_to_root(struct walker *walker, const struct frame_state *frame,
                         struct frame_state *caller)
{
    enum { LARGEST_FRAME = 512 };
    uint64_t sp = frame->registers.value[CPU_SP], word;
    for (uint64_t at = sp; at - sp < LARGEST_FRAME && read_stack(walker, at, &word);
         at += CPU_WORD) {
        const struct rule *rule = return_rule(walker->rules, walker->space, word);
        if (!rule || !rule->follows_call)
            continue;
        caller->registers.known = 0;
        register_set(&caller->registers, CPU_PC, word);
        register_set(&caller->registers, CPU_SP, at + CPU_WORD);
        return rule->kind == RULE_ROOT && locate(walker, caller, BY_CALL) == WALK_GOES_ON;
    }
    return false;
}

/*
 * With a link register, the record that FP leads to can lie anywhere in its frame, so the chain
 * gives no more than a bound for the caller's SP. The caller's rule tells the rest, if it says
 * where its record is.
 */
static bool find_true_sp(struct frame_state *frame)
{
    const struct location *of = frame->rule->recipe.of;
    if (frame->rule->kind != RULE_TABLE && frame->rule->kind != RULE_FROM_ENTRY &&
        frame->rule->kind != RULE_TO_EXIT)
        return false;
    if (of[KEPT_SP].base == CPU_FP)
        return true;
    uint64_t sp = frame->registers.value[CPU_FP] - (uint64_t)(int64_t)of[KEPT_FP].offset;
    if (of[KEPT_FP].kind != LOCATION_MEMORY || of[KEPT_FP].base != CPU_SP ||
        sp < frame->registers.value[CPU_SP])
        return false;
    register_set(&frame->registers, CPU_SP, sp);
    return true;
}

/* The last resort is the chain of frame pointers. `end` says why the frame's own rule failed. */
static enum walk_end step_by_chain(struct walker *walker, const struct frame_state *frame,
                                   struct frame_state *caller, enum walk_end end)
{
    uint64_t fp = frame->registers.value[CPU_FP];
    if (!register_known(&frame->registers, CPU_FP))
        return end == WALK_UNMAPPED ? end : WALK_IN_DOUBT;
    if (fp % CPU_WORD || fp < frame->registers.value[CPU_SP])
        return end;
    struct recipe chain =
        recipe_returning_from(CPU_FP, CPU_WORD, (struct location){LOCATION_MEMORY, CPU_FP, 0});
    caller->sp_is_lower_bound = CPU_HAS_LINK;
    return accept(walker, frame, caller,
                  follow_recipe(walker, &chain, &frame->registers, &caller->registers), true);
}

/* Returns WALK_GOES_ON if `caller` was found, and otherwise why the walk ends here. */
static enum walk_end step(struct walker *walker, struct frame_state *frame,
                          struct frame_state *caller)
{
    const struct rule *rule = frame->rule;
    enum walk_end end = WALK_LOST;
    if (frame->is_dead_end)
        return end;
    caller->sp_is_lower_bound = false;
    if (frame->sp_is_lower_bound && !find_true_sp(frame))
        return rule->kind == RULE_SIGNAL ? end : step_by_chain(walker, frame, caller, end);
    if (rule->kind != RULE_NONE) {
        enum step_result result = follow_rule(walker, frame, &caller->registers);
        if (result == STEP_NO_REGISTER && supply_fp(walker, frame))
            result = follow_rule(walker, frame, &caller->registers);
        end = accept(walker, frame, caller, result, rule->kind == RULE_TO_EXIT);
        walker->walk->missed_for_sure = walker->walk->missed && may_switch_stacks(frame);
    }
    if (rule->kind < RULE_FROM_ENTRY)
        return end;
    bool confirmed =
        end == WALK_GOES_ON && rule->kind == RULE_FROM_ENTRY &&
        (rule->is_trusted || (caller->rule && caller->place.pc + (uint64_t)caller->rule->callee ==
                                                  rule->function_start + frame->place.code->bias));
    if (!confirmed)
        begin_inference(walker);
    /* If the return address may be only in the link register, the stack would skip the caller. */
    bool may_be_leaf = CPU_HAS_LINK && frame->place.exact &&
                       (frame->place.code->module || rule->kind != RULE_NONE);
    if (end == WALK_GOES_ON || rule->is_trusted || may_be_leaf)
        return end;
    return step_to_root(walker, frame, caller) ? WALK_GOES_ON
                                               : step_by_chain(walker, frame, caller, end);
}

void walk_stack(struct walk *walk, struct rules *rules, struct space *space,
                const struct stack_copy *copy)
{
    struct walker walker = {.walk = walk, .rules = rules, .space = space, .copy = copy};
    struct frame_state states[2] = {{.registers = copy->registers}};
    struct frame_state *frame = &states[0];
    const struct stack_part *part = copy->parts;
    *walk = (struct walk){.frames = walk->frames};
    walk->frames.count = 0;
    rules_trim(rules);

    for (walk->end = locate(&walker, frame, BY_INTERRUPTION); walk->end == WALK_GOES_ON;) {
        const struct flow_place *place = &frame->place;
        VEC_PUSH(walk->frames,
                 (struct walk_frame){.pc = place->pc,
                                     .sp = frame->registers.value[CPU_SP],
                                     .address = place->pc - !(place->exact || frame->rule->entered),
                                     .function = frame->rule->function_start,
                                     .function_size = (uint32_t)(frame->rule->function_end -
                                                                 frame->rule->function_start),
                                     .code = (struct code *)place->code,
                                     .has_bad_call = frame->has_bad_call,
                                     .bad_callee = frame->bad_callee});
        walk->last_sp = frame->registers.value[CPU_SP];
        const struct stack_part *now_in = stack_copy_part(copy, walk->last_sp);
        walk->crossings += now_in && now_in != part;
        part = now_in ? now_in : part;
        if (frame->rule->kind == RULE_ROOT || walk->frames.count == WALK_MOST_FRAMES) {
            walk->end = frame->rule->kind == RULE_ROOT ? WALK_ROOT : WALK_TOO_DEEP;
            return;
        }
        struct frame_state *caller = &states[frame == states];
        walk->end = step(&walker, frame, caller);
        frame = caller;
    }

    /* What was inferred counts only if it led to a root. */
    if (walker.infers)
        walk->frames.count = walker.sure;
    if (walker.recovered && walk->end == WALK_LOST)
        walk->end = WALK_IN_DOUBT;
}
