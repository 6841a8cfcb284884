#include "timing/plan.h"

#include "elf/dynamic.h"
#include "timing/body.h"

#include <stdlib.h>

/* Beyond so many tail callees, further jumps are not followed. */
enum { MOST_FAR_BODIES = 64, MOST_PROBES = 4096 };

struct planned_body {
    struct body body;
    unsigned owner;   /* or 0, if it is far */
    const char *name; /* of an entry, as its file has it; or "" */
    bool is_entry, is_refused;
};

struct planner {
    struct space *space;
    struct rules *rules;
    struct intern bodies; /* by their starts, in the order in which their exits are planned */
    size_t far_bodies;
    probe_list *probes;
    struct error *error; /* has the reason if a near body was refused */
};

static const struct rule *rule_at(const struct planner *planner, const struct code *code,
                                  uint64_t address)
{
    return rules_find(planner->rules, &(struct flow_place){planner->space, code, address, true});
}

static const struct symbol *symbol_at(const struct code *code, uint64_t address)
{
    return module_symbol(code->module, address - code->bias, 0);
}

/* The bounds of the function, or the part of one, around an address. */
static bool find_bounds(const struct planner *planner, uint64_t address, struct body *body)
{
    const struct code *code = space_code(planner->space, address);
    if (!code || !code->module || !code->module->image)
        return false;
    const struct symbol *symbol = symbol_at(code, address);
    if (symbol && !symbol->unsized) {
        *body = (struct body){.code = code,
                              .start = symbol->start + code->bias,
                              .end = symbol->start + symbol->size + code->bias,
                              .is_cold = is_cold_name(symbol->name)};
        return true;
    }
    const struct rule *rule = rule_at(planner, code, address);
    *body = (struct body){.code = code,
                          .start = rule->function_start + code->bias,
                          .end = rule->function_end + code->bias};
    return rule->function_end > rule->function_start;
}

/* A body keeps the owner that it was first added with. */
static struct planned_body *add_body(struct planner *planner, const struct body *body,
                                     unsigned owner)
{
    bool added;
    struct planned_body *planned =
        intern_slot(&planner->bodies, &body->start, sizeof(body->start), &added);
    if (added) {
        AUTO_ERROR struct error ignored = {0};
        *planned = (struct planned_body){.body = *body, .owner = owner, .name = ""};
        planned->is_refused =
            (!owner && ++planner->far_bodies > MOST_FAR_BODIES) ||
            !body_read(&planned->body, planner->space, owner ? planner->error : &ignored);
    }
    return planned;
}

/* Whether the function is sure to have a frame there, so that a jump is no tail call. */
static bool has_frame(const struct planner *planner, const struct code *code, uint64_t address)
{
    const struct rule *rule = rule_at(planner, code, address);
    const struct location *sp = &rule->recipe.of[KEPT_SP];
    return rule->kind == RULE_EXPRESSION ||
           ((rule->kind == RULE_TABLE || rule->kind == RULE_FROM_ENTRY) &&
            (sp->base != CPU_SP || sp->offset != CPU_PUSHED));
}

static bool is_function(const struct planner *planner, uint64_t address)
{
    struct body body;
    return find_bounds(planner, address, &body) && body.start == address;
}

/* The word that the code at that address jumps through, if it is a PLT's entry; or 0. */
static uint64_t import_slot(const struct planner *planner, const struct code *code,
                            uint64_t address)
{
    unsigned char bytes[2 * CPU_LONGEST_INSTRUCTION];
    size_t size = space_read_code(planner->space, code, address, bytes, sizeof(bytes));
    return cpu_import_slot(bytes, size, address);
}

/* Where the loader has made a slot lead, or will at the first call; or 0. */
static uint64_t resolve_import(const struct planner *planner, const struct code *code,
                               uint64_t slot)
{
    const char *name = dynamic_import_at(code->module->image, slot - code->bias);
    uint64_t bound = target_word(planner->space->target, slot);
    if (!*name)
        return 0;
    if (space_code(planner->space, bound) != code && is_function(planner, bound))
        return bound;
    uint64_t found = 0;
    VEC_FOR (other, planner->space->code) {
        if (!other->module || !other->module->image)
            continue;
        Elf64_Sym symbol = dynamic_find(other->module->image, name);
        uint64_t address = symbol.st_value + other->bias;
        if (!symbol.st_value || address == found || starts_with(other->module->path, "["))
            continue;
        if (found || ELF64_ST_TYPE(symbol.st_info) != STT_FUNC)
            return 0;
        found = address;
    }
    return found;
}

/*
 * Whether `piece` only carries on a call of `whole`, which has the same short name. It is then a
 * part that gcc has split off, the destructor behind a deleting one, or the callee of a wrapper.
 */
static bool is_piece_of(const struct planned_body *piece, const struct planned_body *whole)
{
    const struct runtime *runtime = whole->body.code->module->runtime;
    return (strstr(piece->name, ".part.") && whole->is_entry && !strstr(whole->name, ".part.")) ||
           (ends_with(whole->name, "D0Ev") && !ends_with(piece->name, "D0Ev")) ||
           (runtime->is_wrapper && piece != whole && runtime->is_wrapper(whole->name, piece->name));
}

static bool delegates(const struct planner *planner, const struct planned_body *from,
                      const struct instruction *call)
{
    uint32_t id = intern_find(&planner->bodies, &call->target, sizeof(call->target));
    const struct planned_body *callee =
        id == INTERN_NONE ? NULL : intern_value(&planner->bodies, id);
    return call->goes == GOES_CALL && callee && callee->is_entry && callee->owner == from->owner &&
           is_piece_of(callee, from);
}

/* Says in `site` what a direct jump or one through a slot is. That can be no exit at all. */
static void plan_jump(struct planner *planner, const struct planned_body *from,
                      const struct step_at *step, union site *site)
{
    const struct code *code = from->body.code;
    bool is_direct = step->instruction.goes != GOES_IMPORT;
    uint64_t to = is_direct ? step->instruction.target : step->address;
    bool is_timed = intern_find(&planner->bodies, &to, sizeof(to)) != INTERN_NONE;
    uint64_t slot = is_direct && is_timed ? 0 : import_slot(planner, code, to);
    to = slot ? resolve_import(planner, code, slot) : is_direct ? to : 0;

    struct body body;
    bool keeps_frame = !slot && has_frame(planner, code, step->address);
    if (!to || !find_bounds(planner, to, &body)) {
        /* What looks like a jump to nowhere, where nothing leads, may be data. */
        bool is_real = !keeps_frame && (step->is_reached || slot || !is_direct);
        site->exit = is_real ? EXIT_UNFOLLOWED : EXIT_NONE;
        return;
    }
    /* Some compilers' tables do not say that the frame is gone, but a name tells a tail call. */
    const struct symbol *symbol = symbol_at(body.code, to);
    body.is_cold |= keeps_frame && !(symbol && body.start == to);
    const struct planned_body *callee = add_body(planner, &body, body.is_cold ? from->owner : 0);
    bool enters = callee->is_entry && body.start == to;
    bool is_same = from->owner && callee->owner == from->owner;
    if (enters) {
        site->leads_to = (uint8_t)callee->owner;
        site->exit =
            callee == from || (is_same && is_piece_of(callee, from)) ? EXIT_AGAIN : EXIT_FOLLOWED;
    } else if (callee->is_refused && !keeps_frame) {
        site->exit = EXIT_UNFOLLOWED;
    } else if (from->owner && !is_same && !(keeps_frame && body.is_cold)) {
        site->exit = EXIT_FOLLOWED;
    }
}

static void plan_body(struct planner *planner, const struct planned_body *planned)
{
    const struct body *body = &planned->body;
    const struct module *module = body->code->module;
    const struct step_at *entry = planned->is_entry ? body_entry(body) : NULL;
    if (planned->is_entry && !entry)
        fail(planner->error, "it begins with instructions that the kernel cannot safely probe");
    bool is_instant = entry && body_is_instant(body);
    VEC_FOR (step, body->steps) {
        const struct instruction *instruction = &step->instruction;
        union site site = {.enters = step == entry ? (uint8_t)planned->owner : 0};
        site.owner = (uint8_t)planned->owner;
        site.task_register = module->runtime->task_register;
        site.is_sure = instruction->goes != GOES_BRANCH && instruction->goes != GOES_ANYWHERE;
        if (is_instant)
            site.exit = step == entry ? EXIT_RETURN : EXIT_NONE;
        else if (!body_may_leave(body, step))
            site.exit = delegates(planner, planned, instruction) ? EXIT_DELEGATES : EXIT_NONE;
        else if (instruction->goes == GOES_BACK)
            site.exit = EXIT_RETURN;
        else if (instruction->goes != GOES_ANYWHERE)
            plan_jump(planner, planned, step, &site);
        else if (!has_frame(planner, body->code, step->address))
            site.exit = EXIT_UNFOLLOWED;
        if (site.enters || site.exit)
            VEC_PUSH(*planner->probes,
                     (struct probe){.address = step->address,
                                    .code = body->code,
                                    .site = site,
                                    .is_stepped = instruction->probing == PROBE_STEPPED});
    }
}

static bool add_match(struct planner *planner, const struct functions *functions,
                      const struct function_match *match, uint64_t address)
{
    struct body body;
    if (match->symbol && match->symbol->is_ifunc)
        return fail(
            planner->error,
            "it only picks one of several versions for this CPU; name the one that pmp shows in a stack");
    if (!find_bounds(planner, address, &body) || body.start != address)
        return fail(
            planner->error,
            "neither a symbol nor an unwind table says that a function begins there, and where it ends");
    struct planned_body *planned = add_body(planner, &body, match->function);
    if (planned->owner != match->function)
        return fail(planner->error, "it is the same code as %s; name one of them",
                    functions->names.items[planned->owner - 1]);
    planned->is_entry = !body.is_cold;
    planned->name = match->symbol ? match->symbol->name : "";
    return !planned->is_refused;
}

static bool name_in_error(const struct functions *functions, unsigned function, struct error *error)
{
    return error_prefix(error, "cannot time %s", functions->names.items[function - 1]);
}

static bool plan_all(struct planner *planner, struct functions *functions)
{
    VEC_FOR (piece, planner->space->code) {
        const struct code *code = space_code(planner->space, piece->start);
        if (!code || !code->module || !code->module->image || starts_with(code->module->path, "["))
            continue;
        VEC_FOR (match, *functions_in(functions, code->module)) {
            uint64_t address = match->start + code->bias;
            if (address >= code->start && address < code->end &&
                !add_match(planner, functions, match, address))
                return name_in_error(functions, match->function, planner->error);
        }
    }
    for (uint32_t id = 0; id < planner->bodies.count; id++) {
        const struct planned_body *planned = intern_value(&planner->bodies, id);
        if (!planned->is_refused)
            plan_body(planner, planned);
        if (error_is_set(planner->error))
            return name_in_error(functions, planned->owner, planner->error);
    }
    return planner->probes->count <= MOST_PROBES ||
           fail(planner->error,
                "it would take %zu probes, and the limit is %d; name fewer functions",
                planner->probes->count, MOST_PROBES);
}

bool plan_probes(struct functions *functions, struct space *space, struct rules *rules,
                 probe_list *probes, struct error *error)
{
    struct planner planner = {.space = space, .rules = rules, .probes = probes, .error = error};
    intern_init(&planner.bodies, sizeof(struct planned_body));
    bool good = plan_all(&planner, functions);
    for (uint32_t id = 0; id < planner.bodies.count; id++)
        free(((struct planned_body *)intern_value(&planner.bodies, id))->body.steps.items);
    intern_deinit(&planner.bodies);
    return good;
}
