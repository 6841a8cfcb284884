/*
 * Go's functions are unwound by their instructions, which are very regular. A few functions of the
 * runtime are special, and are known by their names.
 *
 * Go calls C on the thread's own stack, and not on the goroutine's. To find its way back,
 * runtime.asmcgocall leaves two words in its frame on the thread's stack. They are the link:
 *
 *     link:      how far the goroutine's SP is below the top of its stack, which can move
 *     link + 8:  the goroutine's record, which begins with the bounds of that stack
 *
 * The goroutine's stack is found anew with each copy. A second copy, taken once a walk has shown
 * where that stack is, would often come after a short call has ended, and so would skew the counts.
 */
#include "runtimes/go/go.h"

/* What the copy does not tell is 0. */
struct goroutine {
    uint64_t record;
    uint64_t sp, top;
};

static struct goroutine read_goroutine(const struct stack_copy *copy, uint64_t link)
{
    uint64_t depth, record, bottom, top;
    if (!stack_copy_read(copy, link, &depth) || !stack_copy_read(copy, link + CPU_WORD, &record))
        return (struct goroutine){0};
    if (!stack_copy_read(copy, record, &bottom) ||
        !stack_copy_read(copy, record + CPU_WORD, &top) || bottom >= top || depth > top - bottom)
        return (struct goroutine){.record = record};
    return (struct goroutine){record, top - depth, top};
}

void go_copy_linked(const struct stack_copier *copier, struct stack_copy *copy, uint64_t link)
{
    struct stack_part *bounds =
        stack_copier_add(copier, copy, read_goroutine(copy, link).record, 2UL * CPU_WORD);
    struct goroutine goroutine = read_goroutine(copy, link);
    if (bounds && !goroutine.sp) /* the link is no longer in use */
        *bounds = (struct stack_part){0};
    stack_copier_add(copier, copy, goroutine.sp, goroutine.top - goroutine.sp);
}

uint64_t go_follow_link(const struct stack_copy *copy, uint64_t link, uint64_t *missed)
{
    struct goroutine goroutine = read_goroutine(copy, link);
    if (!goroutine.record)
        *missed = link;
    return goroutine.sp;
}

/* Where C returns to asmcgocall, the next instructions load the link. This returns how far above SP
 * they find it; or -1 for any other place in that function. */
static int find_link(const struct code_window *code)
{
    const unsigned char *bytes = code->bytes + CODE_BEFORE;
#ifdef __aarch64__
    /* ldr x5, [x28, #8]; ldr x6, [sp, #link]; sub x5, x5, x6 */
    uint32_t words[3];
    for (size_t at = 0; at + sizeof(words) <= CODE_AFTER; at += sizeof(*words)) {
        memcpy(words, bytes + at, sizeof(words));
        if (words[0] == 0xf9400785 && (words[1] & 0xffc003ff) == 0xf94003e6 &&
            words[2] == 0xcb0600a5)
            return (int)(words[1] >> 10 & 0xfff) * CPU_WORD;
    }
#else
    /* mov link+8(%rsp), %rdi; mov 8(%rdi), %rsi; sub */
    for (size_t at = 0; at + 11 <= CODE_AFTER; at++)
        if (memcmp(bytes + at, "\x48\x8b\x7c\x24", 4) == 0 &&
            memcmp(bytes + at + 5, "\x48\x8b\x77\x08\x48\x2b", 6) == 0)
            return bytes[at + 4] - CPU_WORD;
#endif
    return -1;
}

/* Makes a RULE_LINKED of the rule, if this is where C returns to. */
static bool learn_link(const struct flow_place *place, bool has_recipe, struct rule *rule)
{
    struct code_window window;
    code_window_read(&window, place);
    int offset = find_link(&window);
    if (offset < 0)
        return false;
    rule->kind = RULE_LINKED;
    rule->link_offset = (uint32_t)offset;
    /* On x86-64, only the versions that push FP have a recipe. That FP is out of date if the stack
     * has moved, so it is skipped. */
    rule->recipe = recipe_returning_from(CPU_SP, has_recipe && CPU_PUSHED != 0 ? CPU_WORD : 0,
                                         (struct location){0});
    /* On AArch64, the frame is the link register and a word for the caller's FP. */
    if (CPU_HAS_LINK)
        rule->recipe.of[KEPT_SP].offset = 2 * CPU_WORD;
    return true;
}

static bool is(const struct symbol *symbol, const char *name)
{
    const char *rest = starts_with(symbol->name, name) ? symbol->name + strlen(name) : NULL;
    return rest && (!*rest || strcmp(rest, GO_STACK_ABI) == 0);
}

/* A goroutine or a thread begins in the first three. The others are roots only as callers: their
 * callee runs on a new thread, or on the scheduler's stack with the goroutine left behind. */
static bool is_root(const struct symbol *symbol, bool is_caller)
{
    return is(symbol, "runtime.goexit") || is(symbol, "runtime.mstart") ||
           is(symbol, "runtime.rt0_go") ||
           (is_caller && (is(symbol, "runtime.clone") || is(symbol, "runtime.mcall") ||
                          is(symbol, "runtime.morestack")));
}

bool go_learn_rule(const struct flow_place *place, const struct symbol *symbol, struct rule *rule)
{
    if (is_root(symbol, !place->exact)) {
        rule->kind = RULE_ROOT;
        return true;
    }
    bool has_recipe = rule_from_symbol(place, symbol, rule);
    /* Where Go changes stacks, the chain of frame pointers skips a function. */
    rule->is_trusted = rule->function_end != 0;

    /* Go's signal handler makes it look as if the interrupted code had called one of these. On
     * AArch64 it first pushes the link register. */
    rule->interrupts = is(symbol, "runtime.asyncPreempt") || is(symbol, "runtime.sigpanic");
    if (has_recipe && rule->interrupts && CPU_HAS_LINK) {
        struct location *sp = &rule->recipe.of[KEPT_SP];
        rule->recipe.of[KEPT_LINK] = (struct location){LOCATION_MEMORY, sp->base, sp->offset};
        sp->offset += 2 * CPU_WORD;
    }
    bool may_call_c = rule->is_trusted && !place->exact && is(symbol, "runtime.asmcgocall");
    return (may_call_c && learn_link(place, has_recipe, rule)) || has_recipe;
}
