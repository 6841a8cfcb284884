#include "unwind/frame_pointer.h"

const struct rule *return_rule(struct rules *rules, struct space *space, uint64_t word)
{
    word = space_unsigned(space, word);
    struct flow_place place = {space, space_code(space, word - 1), word, false};
    const struct rule *rule = place.code ? rules_find(rules, &place) : NULL;
    return rule && (rule->follows_call || rule->kind == RULE_SIGNAL || rule->kind == RULE_ROOT)
               ? rule
               : NULL;
}

static bool holds_pointer(const unsigned char *bytes, size_t size, uint64_t address, uint64_t value)
{
    for (size_t i = -address % sizeof(value); i + sizeof(value) <= size; i += sizeof(value))
        if (memcmp(bytes + i, &value, sizeof(value)) == 0)
            return true;
    return false;
}

/* Whether direct calls are the only way in: no export, pointer, jump or relocation names it. */
static bool is_only_called(const struct image *image, uint64_t function)
{
    enum { LARGEST_SCANNED = 128 << 20 }; /* a larger segment would hold up the round */
    if (image->loaded_at) /* a copy from memory has relocated pointers, which would be missed */
        return false;
    bool is_fixed = ((const Elf64_Ehdr *)image->bytes)->e_type == ET_EXEC;
    VEC_FOR (segment, image->segments) {
        size_t size;
        const unsigned char *bytes = image_at(image, segment->p_vaddr, &size);
        if (segment->p_type != PT_LOAD || !bytes)
            continue;
        if (size > LARGEST_SCANNED || holds_pointer(bytes, size, segment->p_vaddr, function) ||
            ((segment->p_flags & PF_X) &&
             cpu_takes_address(bytes, size, segment->p_vaddr, function, is_fixed)))
            return false;
    }
    return true;
}

/* A function's cold part has a table entry of its own, which starts with the frame in place. */
static bool starts_at_entry(struct rules *rules, const struct flow_place *place, uint64_t start)
{
    const struct rule *first =
        rules_find(rules, &(struct flow_place){place->space, place->code, start, true});
    const struct location *sp = &first->recipe.of[KEPT_SP];
    return (first->kind == RULE_TABLE || first->kind == RULE_FROM_ENTRY) && sp->base == CPU_SP &&
           sp->offset == CPU_PUSHED;
}

static void measure_gap(struct rules *rules, const struct flow_place *place, struct rule *rule)
{
    uint64_t bias = place->code->bias;
    struct recipe unused;
    rule->has_gap = true;
    rule->gap = GAP_ANY;
    if (!rule->function_end || !starts_at_entry(rules, place, rule->function_start + bias))
        return;
    flow_from_entry(place, rule->function_start + bias, rule->function_end + bias, &unused,
                    &rule->gap);
    if (rule->gap.least != rule->gap.most)
        rule->only_called = is_only_called(place->code->module->image, rule->function_start);
}

static bool could_be_caller(struct rules *rules, const struct flow_place *place,
                            const struct rule *rule, const struct rule *caller, uint64_t word)
{
    uint64_t callee = word + (uint64_t)caller->callee;
    if (rule->only_called)
        return callee == rule->function_start + place->code->bias;
    return !caller->direct_call || rules_may_reach(rules, place, callee);
}

bool recover_fp(struct rules *rules, struct space *space, const struct stack_copy *copy,
                const struct flow_place *place, uint64_t sp, uint64_t *fp)
{
    struct rule *rule = rules_find(rules, place);
    if (!rule->has_gap)
        measure_gap(rules, place, rule);
    *fp = sp + rule->gap.least;
    if (rule->gap.least == rule->gap.most)
        return true;

    /* With no bound on the scan, it would meet an indirect call higher up, which could be any
     * function's caller. So that takes a function that is only called directly. */
    const struct location *pc = &rule->recipe.of[KEPT_PC];
    if ((rule->gap.most == GAP_ANY.most && !rule->only_called) || rule->kind == RULE_EXPRESSION ||
        pc->base != CPU_FP)
        return false;

    /* The true return address is among the candidates, so if there is just one, it is that. */
    unsigned candidates = 0;
    uint64_t word;
    for (uint64_t gap = rule->gap.least; gap <= rule->gap.most && candidates < 2; gap += CPU_WORD) {
        if (!stack_copy_read(copy, sp + gap + (uint64_t)(int64_t)pc->offset, &word))
            break;
        const struct rule *caller = return_rule(rules, space, word);
        if (caller && could_be_caller(rules, place, rule, caller, space_unsigned(space, word))) {
            *fp = sp + gap;
            candidates++;
        }
    }
    return candidates == 1;
}
