#include "unwind/rules.h"

#include <stdlib.h>

/* Rules take some tens of megabytes at this number. Only JIT code comes near it. */
enum { MOST_RULES = 100000 };

struct key {
    const struct module *module;
    uint64_t address, detail;
};

struct indexes {
    struct fde_index eh_frame, debug_frame;
    Elf *elf;       /* for an image that has none of its own */
    Dwarf_CFI *cfi; /* its .eh_frame, where libdw reads that */
};

void rules_init(struct rules *rules)
{
    rules->libunwind = NULL;
    intern_init(&rules->by_address, sizeof(struct rule));
    intern_init(&rules->by_module, sizeof(struct indexes));
    intern_init(&rules->reach, sizeof(bool));
}

void rules_deinit(struct rules *rules)
{
    for (uint32_t id = 0; id < rules->by_module.count; id++) {
        struct indexes *indexes = intern_value(&rules->by_module, id);
        free(indexes->eh_frame.list.items);
        free(indexes->debug_frame.list.items);
        dwarf_cfi_end(indexes->cfi);
        elf_end(indexes->elf);
    }
    intern_deinit(&rules->by_address);
    libunwind_end(rules->libunwind);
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

enum step_result rules_step(struct rules *rules, struct step *step)
{
    struct module *module = step->code->module;
    const struct image *image = module->image;
    uint64_t address = step->address - step->code->bias;
    bool added;
    struct indexes *indexes =
        intern_slot(&rules->by_module, &module, sizeof(struct module *), &added);
    if (added && CPU_HAS_LINK) {
        indexes->elf = image->elf ? NULL : elf_memory((char *)image->bytes, image->size);
        indexes->cfi = dwarf_getcfi_elf(image->elf ? image->elf : indexes->elf);
    }

    struct fde fde;
    enum step_result result = STEP_NO_TABLE;
    if (fde_find_in_eh_frame(&indexes->eh_frame, image, address, &fde))
        result = CPU_HAS_LINK ? libdw_step(step, indexes->cfi, &fde)
                              : libunwind_step(&rules->libunwind, step, &fde);
    if (result != STEP_NO_TABLE || module->runtime->ignores_debug_frame)
        return result;
    Dwarf_CFI *cfi = module_debug_frame(module);
    return cfi && fde_find_in_debug_frame(&indexes->debug_frame, module->dwarf_owner, address, &fde)
               ? libdw_step(step, cfi, &fde)
               : STEP_NO_TABLE;
}

/*
 * To interpret a table for every frame of every sample would be slow, so each address is
 * interpreted once, into a recipe such as "the return address is at SP + 56". Neither library
 * offers that, so they are given a made-up frame to step. Each of its registers points into a
 * region of addresses of its own, and each word of its memory holds its own address with a flag.
 * Every register that comes out then spells where it came from:
 *
 *     the flag: it was loaded | the region: from which register | the rest: at which offset
 *
 * An entry that no recipe can express is a RULE_EXPRESSION, and is interpreted at each step.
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
static enum step_result step_made_up(struct rules *rules, struct step *step, uint64_t start,
                                     struct recipe *recipe)
{
    struct registers made_up = {0};
    for (unsigned i = 0; i < CPU_REGISTERS; i++)
        register_set(&made_up, i, ((uint64_t)(FIRST_REGION + i) << REGION_BITS) + start);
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
    enum step_result result = step_made_up(rules, &step, UINT64_C(1) << 40, &rule->recipe);
    if (result == STEP_NO_TABLE)
        return false;
    rule->function_start = step.function_start;
    rule->function_end = step.function_end;

    /* An entry that masks or adds up registers is no recipe. It shows itself by giving another
     * result when the registers have other values. */
    struct recipe again;
    if (result == STEP_ROOT)
        rule->kind = RULE_ROOT;
    else if (result == STEP_OK &&
             step_made_up(rules, &step, UINT64_C(0x12345677ff8), &again) == STEP_OK &&
             memcmp(&again, &rule->recipe, sizeof(again)) == 0)
        rule->kind = RULE_TABLE;
    else
        rule->kind = RULE_EXPRESSION;
    return true;
}

bool rule_from_symbol(const struct flow_place *place, const struct symbol *symbol,
                      struct rule *rule)
{
    /* A label without a size may be in the middle of a function, and so is a cold part. */
    if (symbol->unsized || strstr(symbol->name, ".cold"))
        return false;
    rule->function_start = symbol->start;
    rule->function_end = symbol->start + symbol->size;
    rule->kind = RULE_FROM_ENTRY;
    uint64_t bias = place->code->bias;
    return flow_from_entry(place, rule->function_start + bias, rule->function_end + bias,
                           &rule->recipe, &(struct gap){0});
}

static bool learn_without_table(const struct flow_place *place, struct rule *rule)
{
    struct module *module = place->code->module;
    uint64_t bias = place->code->bias;
    if (module->image->entry && flow_runs_into(place, module->image->entry + bias)) {
        rule->kind = RULE_ROOT;
        rule->function_start = module->image->entry;
        return true;
    }
    const struct symbol *symbol = module_symbol(module, place->pc - !place->exact - bias, 0);
    if (symbol && module->runtime->learn_rule)
        return module->runtime->learn_rule(place, symbol, rule);
    return symbol && rule_from_symbol(place, symbol, rule);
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
               (!learn_from_table(rules, place, rule) && !learn_without_table(place, rule))) {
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
