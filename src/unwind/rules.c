#include "unwind/rules.h"

#include <stdlib.h>

enum { MOST_RULES = 100000 };

struct key {
    const struct module *module;
    uint64_t address, detail;
};

struct indexes {
    bool has_eh_frame, has_debug_frame;
    fde_list eh_frame, debug_frame;
    Elf *elf;       /* for an image that has none of its own */
    Dwarf_CFI *cfi; /* its .eh_frame, where libdw reads that */
};

void rules_init(struct rules *rules)
{
    intern_init(&rules->by_address, sizeof(struct rule));
    intern_init(&rules->by_module, sizeof(struct indexes));
    intern_init(&rules->reach, sizeof(bool));
}

void rules_deinit(struct rules *rules)
{
    for (uint32_t id = 0; id < rules->by_module.count; id++) {
        struct indexes *indexes = intern_value(&rules->by_module, id);
        free(indexes->eh_frame.items);
        free(indexes->debug_frame.items);
        dwarf_cfi_end(indexes->cfi);
        elf_end(indexes->elf);
    }
    intern_deinit(&rules->by_address);
    intern_deinit(&rules->by_module);
    intern_deinit(&rules->reach);
}

void rules_trim(struct rules *rules)
{
    if (rules->by_address.count + rules->reach.count < MOST_RULES)
        return;
    intern_deinit(&rules->by_address);
    intern_deinit(&rules->reach);
}

static enum step_result step_by_libdw(struct step *step, Dwarf_CFI *cfi, const struct fde *fde)
{
    if (!cfi || !fde)
        return STEP_NO_TABLE;
    step->function_start = fde->start;
    step->function_end = fde->end;
    return libdw_step(step, cfi);
}

static enum step_result step_by_eh_frame(struct step *step, struct indexes *indexes)
{
    const struct image *image = step->code->module->image;
    uint64_t address = step->address - step->code->bias;
    struct fde_header header;
    bool indexed = fde_header_find(image, &header);
    if (!indexed && !indexes->has_eh_frame)
        fde_index_build(&indexes->eh_frame, image, ".eh_frame");
    if (CPU_HAS_LINK && !indexes->has_eh_frame) {
        indexes->elf = image->elf ? NULL : elf_memory((char *)image->bytes, image->size);
        indexes->cfi = dwarf_getcfi_elf(image->elf ? image->elf : indexes->elf);
    }
    indexes->has_eh_frame = true;
    const struct fde *fde = fde_index_find(&indexes->eh_frame, address);
    if (!CPU_HAS_LINK)
        return indexed || fde ? libunwind_step(step, fde) : STEP_NO_TABLE;
    /* libunwind 1.6 takes a frame whose return address is signed for a root. */
    struct fde found;
    return step_by_libdw(step, indexes->cfi,
                         indexed && fde_header_search(image, &header, address, &found) ? &found
                                                                                       : fde);
}

enum step_result rules_step(struct rules *rules, struct step *step)
{
    struct module *module = step->code->module;
    uintptr_t key = (uintptr_t)module;
    struct indexes *indexes = intern_slot(&rules->by_module, &key, sizeof(key), NULL);
    enum step_result result = step_by_eh_frame(step, indexes);

    /* Go's table leaves out FP, and to open it would inflate all of the program's DWARF. */
    Dwarf_CFI *cfi = result == STEP_NO_TABLE && !module->is_go ? module_debug_frame(module) : NULL;
    if (!cfi)
        return result;
    if (!indexes->has_debug_frame)
        fde_index_build(&indexes->debug_frame, module->dwarf_owner, ".debug_frame");
    indexes->has_debug_frame = true;
    return step_by_libdw(step, cfi,
                         fde_index_find(&indexes->debug_frame, step->address - step->code->bias));
}

/*
 * A recipe is learnt by stepping a made-up frame, in which each register points into a region of
 * its own and each word of memory holds its own address with a flag. The registers that come out
 * then spell where they came from.
 */
enum { REGION_BITS = 48, FIRST_REGION = 0x1000 };
#define LOADED_FLAG (UINT64_C(1) << 63)

static bool read_made_up(void *arg, uint64_t address, uint64_t *word)
{
    (void)arg;
    uint64_t number = (address >> REGION_BITS) - FIRST_REGION;
    if (number >= CPU_REGISTERS && !(address & LOADED_FLAG))
        return false;
    *word = address & LOADED_FLAG ? LOADED_FLAG : address | LOADED_FLAG;
    return true;
}

/* Returns STEP_NO_REGISTER if the entry makes sense only for a real frame. */
static enum step_result probe(struct rules *rules, struct step *step, uint64_t skew,
                              struct recipe *recipe)
{
    struct registers made_up = {0};
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        register_set(&made_up, i, ((uint64_t)(FIRST_REGION + i) << REGION_BITS) + skew);
    step->from = &made_up;
    step->read = read_made_up;
    enum step_result result = rules_step(rules, step);
    step->from = NULL;
    if (result != STEP_OK)
        return result == STEP_FAILED ? STEP_NO_REGISTER : result;

    *recipe = (struct recipe){0};
    for (size_t i = 0; i < CPU_KEPT; i++) {
        if (!register_known(&step->to, cpu_kept[i]))
            continue;
        uint64_t value = step->to.value[cpu_kept[i]], address = value & ~LOADED_FLAG;
        uint64_t base = (address >> REGION_BITS) - FIRST_REGION;
        int64_t offset =
            base < CPU_REGISTERS ? (int64_t)(address - made_up.value[base]) : INT64_MAX;
        if (i == KEPT_PC && base >= CPU_REGISTERS) { /* libunwind is given the real PC */
            base = CPU_PC;
            offset = (int64_t)(address - step->pc);
        }
        if (offset != (int32_t)offset)
            return STEP_NO_REGISTER;
        recipe->of[i] = (struct location){value & LOADED_FLAG ? LOCATION_MEMORY : LOCATION_VALUE,
                                          (uint32_t)base, (int32_t)offset};
    }
    return STEP_OK;
}

static bool learn_from_table(struct rules *rules, const struct flow_place *place, struct rule *rule)
{
    struct step step = {.code = place->code, .pc = place->pc, .address = place->pc - !place->exact};
    enum step_result result = probe(rules, &step, UINT64_C(1) << 40, &rule->recipe);
    if (result == STEP_NO_TABLE)
        return false;
    rule->function_start = step.function_start;
    rule->function_end = step.function_end;

    /* An entry that masks or adds up registers gives another recipe for other values. */
    struct recipe again;
    if (result == STEP_ROOT)
        rule->kind = RULE_ROOT;
    else if (result == STEP_OK && probe(rules, &step, UINT64_C(0x12345677ff8), &again) == STEP_OK &&
             memcmp(&again, &rule->recipe, sizeof(again)) == 0)
        rule->kind = RULE_TABLE;
    else
        rule->kind = RULE_EXPRESSION;
    return true;
}

static bool is_go_function(const struct symbol *symbol, const char *name)
{
    const char *rest = symbol->name + strlen("runtime.");
    return starts_with(symbol->name, "runtime.") && starts_with(rest, name) &&
           (!rest[strlen(name)] || strcmp(rest + strlen(name), ".abi0") == 0);
}

/* Where a goroutine or a thread begins, and where the scheduler leaves a goroutine behind. */
static bool is_go_root(const struct symbol *symbol, bool exact)
{
    static const char *const always[] = {"goexit", "mstart", "rt0_go"};
    static const char *const as_callers[] = {"clone", "mcall", "morestack"};
    for (size_t i = 0; i < COUNT_OF(always); i++)
        if (is_go_function(symbol, always[i]))
            return true;
    for (size_t i = 0; !exact && i < COUNT_OF(as_callers); i++)
        if (is_go_function(symbol, as_callers[i]))
            return true;
    return false;
}

static bool learn_from_symbol(const struct flow_place *place, const struct code_window *window,
                              struct rule *rule)
{
    struct module *module = place->code->module;
    uint64_t bias = place->code->bias;
    if (module->image->entry && flow_runs_into(place, module->image->entry + bias)) {
        rule->kind = RULE_ROOT;
        rule->function_start = module->image->entry;
        return true;
    }
    const struct symbol *symbol = module_symbol(module, place->pc - !place->exact - bias, 0);
    if (!symbol)
        return false;
    if (module->is_go && is_go_root(symbol, place->exact)) {
        rule->kind = RULE_ROOT;
        return true;
    }
    rule->interrupts = module->is_go && (is_go_function(symbol, "asyncPreempt") ||
                                         is_go_function(symbol, "sigpanic"));
    /* A label without a size may be in the middle of a function, and so is a cold part. */
    if (symbol->unsized || strstr(symbol->name, ".cold"))
        return false;
    rule->function_start = symbol->start;
    rule->function_end = symbol->start + symbol->size;
    rule->kind = RULE_FROM_ENTRY;
    struct gap gap;
    bool found = flow_from_entry(place, rule->function_start + bias, rule->function_end + bias,
                                 &rule->recipe, &gap);
    if (found && rule->interrupts && CPU_HAS_LINK) { /* the handler has pushed the link register */
        struct location *sp = &rule->recipe.of[KEPT_SP];
        rule->recipe.of[KEPT_LINK] = (struct location){LOCATION_MEMORY, sp->base, sp->offset};
        sp->offset += 2 * CPU_WORD;
    }
    int slot = module->is_go && !place->exact && is_go_function(symbol, "asmcgocall")
                   ? cpu_goroutine_slot(window)
                   : -1;
    if (slot < 0)
        return found;
    /* Only where it has pushed FP is there a recipe. That FP is stale if the stack has moved. */
    rule->kind = RULE_GOROUTINE;
    rule->goroutine_slot = (uint32_t)slot;
    rule->recipe = recipe_returning_from(CPU_SP, found && CPU_PUSHED != 0 ? CPU_WORD : 0,
                                         (struct location){0});
    if (CPU_HAS_LINK) /* its frame has that register, a word for its caller's FP, and nothing else
                       */
        rule->recipe.of[KEPT_SP].offset = 2 * CPU_WORD;
    return true;
}

static bool has_image(const struct code *code)
{
    return code->module && code->module->image;
}

static void learn(struct rules *rules, const struct flow_place *place,
                  const struct code_window *window, struct rule *rule)
{
    uint64_t callee = cpu_follows_direct_call(window);
    bool indirect = cpu_follows_indirect_call(window);
    rule->follows_call = callee || indirect;
    rule->direct_call = callee && !indirect;
    rule->callee = callee ? (int64_t)(callee - place->pc) : 0;

    bool signal = cpu_is_signal_return(window);
    if (signal || (!place->exact && cpu_is_stack_base(window))) {
        rule->kind = signal ? RULE_SIGNAL : RULE_ROOT;
        rule->entered = signal || !rule->follows_call;
    } else if (!has_image(place->code) ||
               (!learn_from_table(rules, place, rule) && !learn_from_symbol(place, window, rule))) {
        rule->kind = flow_to_exit(place, &rule->recipe) ? RULE_TO_EXIT : RULE_NONE;
    }
}

void code_window_read(struct code_window *window, const struct flow_place *place)
{
    *window = (struct code_window){.address = place->pc};
    size_t before = MIN(place->pc - place->code->start, CODE_BEFORE);
    /* A segment can start in the middle of its mapping's first page. */
    while (!space_read_code(place->space, place->code, place->pc - before,
                            window->bytes + CODE_BEFORE - before, before + CODE_AFTER) &&
           before > 0)
        before--;
}

struct rule *rules_find(struct rules *rules, const struct flow_place *place)
{
    bool added;
    struct code_window window;
    if (has_image(place->code)) {
        struct key key = {place->code->module, place->pc - place->code->bias, place->exact};
        struct rule *rule = intern_slot(&rules->by_address, &key, sizeof(key), &added);
        if (added) {
            code_window_read(&window, place);
            learn(rules, place, &window, rule);
        }
        return rule;
    }

    /* Code made at run time is written over, so it is known by its bytes. */
    code_window_read(&window, place);
    struct {
        struct code_window window;
        uint64_t exact;
    } key = {window, place->exact};
    struct rule *rule = intern_slot(&rules->by_address, &key, sizeof(key), &added);
    if (added)
        learn(rules, place, &window, rule);
    return rule;
}

bool rules_may_reach(struct rules *rules, const struct flow_place *place, uint64_t callee)
{
    if (!has_image(place->code))
        return true;
    bool added;
    uint64_t bias = place->code->bias;
    struct key key = {place->code->module, (place->pc - bias) << 1 | place->exact, callee - bias};
    bool *answer = intern_slot(&rules->reach, &key, sizeof(key), &added);
    if (added)
        *answer = flow_may_reach(place, callee);
    return *answer;
}
