#include "unwind/flow.h"

#include "arch/instruction.h"
#include "util/intern.h"

#include <stdlib.h>

/* How many instructions each question may visit before the answer is "unknown". */
enum { ENTRY_BUDGET = 200000, EXIT_BUDGET = 3000, REACH_BUDGET = 20000 };
enum {
    LARGEST_FRAME = 1 << 29, /* so that sums of offsets fit in 32 bits */
    LARGEST_COLD_PART =
        4096, /* a function's cold part has no known end, so it is followed this far */
};

/* A register's value, in terms of what it or SP was where the flow began. */
struct value {
    enum { UNKNOWN, FIRST_SP, FIRST_FP, FIRST_LINK, ALIGNED_SP, LOADED } base;
    int32_t offset;
};

/* A register that a function must hand back as it got it. */
struct kept {
    struct value now;
    struct value saved;  /* where its first value was stored */
    struct value source; /* where a LOADED value came from */
};

struct state {
    struct value sp;
    struct kept fp, link;
    struct value called; /* the highest SP at any call */
    int32_t slack;       /* ALIGNED_SP is up to this much below FIRST_SP */
};

struct visit {
    bool decoded;
    struct instruction instruction;
    struct state before;
};

struct flow {
    const struct flow_place *place;
    uint64_t start, end;  /* the function, or all of the code */
    struct intern visits; /* by address */
    VEC(uint64_t) queue;
    size_t done, budget;
    uint64_t cold; /* the lowest address outside the function that it jumps to */

    /* The code that was read last. */
    uint64_t window_at;
    size_t window_size;
    unsigned char window[512];
};

static const struct state first_state = {
    .sp = {FIRST_SP, 0}, .fp.now = {FIRST_FP, 0}, .link.now = {FIRST_LINK, 0}};

static void flow_deinit(struct flow *flow)
{
    intern_deinit(&flow->visits);
    free(flow->queue.items);
}

#define FLOW(name, at, most)                                                                       \
    CLEANUP(flow_deinit)                                                                           \
    struct flow name = {                                                                           \
        .place = (at), .start = (at)->code->start, .end = (at)->code->end, .budget = (most)};      \
    intern_init(&(name).visits, sizeof(struct visit))

static bool decode(struct flow *flow, uint64_t address, struct instruction *instruction)
{
    uint64_t into = address - flow->window_at;
    if (into >= flow->window_size || flow->window_size - into < CPU_LONGEST_INSTRUCTION) {
        flow->window_at = address;
        flow->window_size = space_read_code(flow->place->space, flow->place->code, address,
                                            flow->window, sizeof(flow->window));
        into = 0;
    }
    return cpu_decode(flow->window + into, flow->window_size - into, address, instruction);
}

static bool same(struct value a, struct value b)
{
    return a.base == b.base && a.offset == b.offset;
}

static struct value plus(struct value value, int64_t amount)
{
    amount += value.offset;
    if (value.base == UNKNOWN || value.base == LOADED || llabs(amount) > LARGEST_FRAME)
        return (struct value){0};
    return (struct value){value.base, (int32_t)amount};
}

static void store(struct kept *kept, const struct kept *first, struct value address)
{
    if (same(kept->now, first->now) && !kept->saved.base)
        kept->saved = address;
}

static void load(struct kept *kept, const struct kept *first, struct value address)
{
    kept->source = address;
    if (kept->saved.base)
        kept->now = same(address, kept->saved) ? first->now : (struct value){0};
    else
        kept->now = (struct value){address.base ? LOADED : UNKNOWN, 0};
}

static void apply(struct state *state, const struct effect *effect)
{
    struct value near_sp = plus(state->sp, effect->amount);
    switch (effect->kind) {
    case SP_ADD:
        state->sp = near_sp;
        break;
    case SP_ALIGN:
        if (state->sp.base == FIRST_SP && !state->slack && effect->amount <= LARGEST_FRAME) {
            state->sp.base = ALIGNED_SP;
            state->slack = (int32_t)effect->amount - 1;
        } else {
            state->sp = (struct value){0};
        }
        break;
    case SP_FROM_FP:
        state->sp = plus(state->fp.now, effect->amount);
        break;
    case SP_LOST:
        state->sp = (struct value){0};
        break;
    case FP_FROM_SP:
        state->fp.now = near_sp;
        break;
    case FP_STORE:
        store(&state->fp, &first_state.fp, near_sp);
        break;
    case FP_LOAD:
        load(&state->fp, &first_state.fp, near_sp);
        break;
    case FP_LOST:
        state->fp.now = (struct value){0};
        break;
    case LINK_STORE:
        store(&state->link, &first_state.link, near_sp);
        break;
    case LINK_LOAD:
        load(&state->link, &first_state.link, near_sp);
        break;
    case LINK_LOST:
        state->link.now = (struct value){0};
        break;
    }
}

static bool meet(struct value *into, struct value other)
{
    if (into->base == UNKNOWN || same(*into, other))
        return false;
    *into = (struct value){0};
    return true;
}

static bool meet_kept(struct kept *into, const struct kept *other)
{
    bool changed = meet(&into->now, other->now);
    changed |= meet(&into->saved, other->saved);
    return meet(&into->source, other->source) || changed;
}

/* Keeps what both paths agree on. Returns whether anything was given up. */
static bool merge(struct state *into, const struct state *other)
{
    bool changed = other->slack > into->slack;
    into->slack = MAX(into->slack, other->slack);
    changed |= meet(&into->sp, other->sp);
    changed |= meet_kept(&into->fp, &other->fp);
    changed |= meet_kept(&into->link, &other->link);
    return changed;
}

static struct visit *visit_at(const struct flow *flow, uint64_t address)
{
    uint32_t id = intern_find(&flow->visits, &address, sizeof(address));
    return id == INTERN_NONE ? NULL : intern_value(&flow->visits, id);
}

static bool inside(const struct flow *flow, uint64_t address)
{
    return address >= flow->start && address < flow->end;
}

static void arrive(struct flow *flow, uint64_t address, const struct state *state)
{
    bool added;
    struct visit *visit = intern_slot(&flow->visits, &address, sizeof(address), &added);
    if (added) {
        visit->before = *state;
        visit->decoded = decode(flow, address, &visit->instruction);
    }
    if (added || merge(&visit->before, state))
        VEC_PUSH(flow->queue, address);
}

/* A jump out of a function that still has its frame leads to its cold part, and often back. */
static void jump(struct flow *flow, uint64_t from, uint64_t to, const struct state *state)
{
    /* A function that starts over, as after its stack has been grown, adds no new path. If it seems
     * to do so with its frame in place, the path has run on past a call that never returns. */
    if (to == flow->start)
        return;
    if (inside(flow, from) && !inside(flow, to) && !same(state->sp, first_state.sp))
        flow->cold = flow->cold ? MIN(flow->cold, to) : to;
    else if (!inside(flow, to) && (!flow->cold || to - flow->cold >= LARGEST_COLD_PART))
        return;
    arrive(flow, to, state);
}

/* Carries the state across the next instruction in the queue, and returns it; NULL at the end. */
static const struct visit *advance(struct flow *flow, uint64_t *address)
{
    if (flow->done == flow->queue.count || flow->done >= flow->budget)
        return NULL;
    *address = flow->queue.items[flow->done++];
    const struct visit *visit = visit_at(flow, *address);
    const struct instruction *instruction = &visit->instruction;
    if (!visit->decoded)
        return visit;

    struct state after = visit->before;
    for (unsigned i = 0; i < instruction->effect_count; i++)
        apply(&after, &instruction->effects[i]);
    if (instruction->goes == GOES_CALL && after.sp.base &&
        (after.called.base != after.sp.base || after.called.offset < after.sp.offset))
        after.called = after.sp;

    if (instruction->goes == GOES_JUMP || instruction->goes == GOES_BRANCH)
        jump(flow, *address, instruction->target, &after);
    uint64_t next = *address + instruction->length;
    if (instruction->goes <= GOES_BRANCH &&
        (inside(flow, *address) ? inside(flow, next) : next - flow->cold < LARGEST_COLD_PART))
        arrive(flow, next, &after);
    return visit;
}

static bool is_place(const struct flow_place *place, uint64_t address,
                     const struct instruction *instruction)
{
    return place->exact
               ? address == place->pc
               : instruction->goes == GOES_CALL && address + instruction->length == place->pc;
}

/* What flow_from_entry() has found so far. */
struct survey {
    const struct visit *at_place;
    bool has_table;         /* an indirect jump with the frame in place, as for a switch */
    bool has_bare_jump;     /* one with no frame, which may be a tail call */
    struct state at_tables; /* what holds at every jump through a table */
    bool moves_sp;          /* by an amount that is known only at run time */
    bool has_hidden_code;   /* that no direct jump leads to */
};

static void note_moves(struct survey *survey, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->effect_count; i++)
        survey->moves_sp |= instruction->effects[i].kind == SP_LOST;
}

static void explore(struct flow *flow, struct survey *survey)
{
    uint64_t address;
    for (const struct visit *visit; (visit = advance(flow, &address));) {
        const struct state *state = &visit->before;
        if (is_place(flow->place, address, &visit->instruction))
            survey->at_place = visit;
        if (!inside(flow, address))
            continue;
        note_moves(survey, &visit->instruction);
        if (visit->instruction.goes != GOES_ANYWHERE)
            continue;
        /* With no frame, the jump is a tail call, or a switch in a function that never has a frame.
         */
        if (same(state->sp, first_state.sp) || (!state->sp.base && !state->fp.now.base)) {
            survey->has_bare_jump = true;
        } else if (survey->has_table) {
            merge(&survey->at_tables, state);
        } else {
            survey->has_table = true;
            survey->at_tables = *state;
        }
    }
}

/* No direct jump leads to the cases of a switch, nor to the handlers of exceptions. */
static void explore_hidden(struct flow *flow, struct survey *survey)
{
    struct instruction instruction;
    for (uint64_t at = flow->start; at < flow->end; at += instruction.length) {
        const struct visit *visit = visit_at(flow, at);
        if (visit && visit->decoded) {
            instruction = visit->instruction;
            continue;
        }
        if (!decode(flow, at, &instruction))
            return;
        if (instruction.padding)
            continue;
        survey->has_hidden_code = true;
        note_moves(survey, &instruction);
        if (survey->has_table || (survey->has_bare_jump && !survey->at_place)) {
            arrive(flow, at, survey->has_table ? &survey->at_tables : &first_state);
            explore(flow, survey);
        }
    }
}

static struct gap gap_of(const struct state *state)
{
    int64_t least = (int64_t)state->fp.now.offset - state->sp.offset;
    if (least < 0 || (state->sp.base != FIRST_SP && state->sp.base != ALIGNED_SP))
        return GAP_ANY;
    if (state->fp.now.base == state->sp.base)
        return (struct gap){(uint32_t)least, (uint32_t)least};
    if (state->fp.now.base == FIRST_SP)
        return (struct gap){(uint32_t)least, (uint32_t)(least + state->slack)};
    return GAP_ANY;
}

/* Where the first value of register `number` is, if `base` has the value `anchor`. */
static struct location locate_first(const struct kept *kept, const struct kept *first,
                                    uint32_t number, uint32_t base, struct value anchor)
{
    /* A sleeper's registers are not known, so what has been saved is the better source. */
    bool is_saved = kept->saved.base == FIRST_SP;
    if (same(kept->now, first->now) && (!is_saved || kept->source.base))
        return (struct location){LOCATION_VALUE, number, 0};
    return is_saved ? (struct location){LOCATION_MEMORY, base, kept->saved.offset - anchor.offset}
                    : (struct location){0};
}

bool flow_from_entry(const struct flow_place *place, uint64_t start, uint64_t end,
                     struct recipe *recipe, struct gap *gap)
{
    *gap = GAP_ANY;
    if (end - start > (uint64_t)ENTRY_BUDGET * 4)
        return false;
    FLOW(flow, place, ENTRY_BUDGET);
    flow.start = start;
    flow.end = end;
    struct survey survey = {0};
    arrive(&flow, start, &first_state);
    explore(&flow, &survey);
    explore_hidden(&flow, &survey);
    if (!survey.at_place || flow.done < flow.queue.count)
        return false;

    /* Paths that were not seen may bring here an SP that has moved by a run-time amount. */
    struct state state = survey.at_place->before;
    if (survey.has_table ? survey.moves_sp || !survey.at_tables.sp.base
                         : survey.moves_sp && survey.has_hidden_code)
        state.sp = (struct value){0};
    *gap = gap_of(&state);

    /* On x86-64, FP is the surer base, as some JIT compilers' callees pop their own arguments. */
    bool by_fp = state.fp.now.base == FIRST_SP && (CPU_PUSHED != 0 || state.sp.base != FIRST_SP);
    struct value anchor = by_fp ? state.fp.now : state.sp;
    if (anchor.base != FIRST_SP || anchor.offset > 0)
        return false;
    uint32_t base = by_fp ? CPU_FP : CPU_SP;
    return recipe_make(recipe, base, -anchor.offset,
                       locate_first(&state.fp, &first_state.fp, CPU_FP, base, anchor),
                       locate_first(&state.link, &first_state.link, CPU_LINK, base, anchor));
}

static uint32_t register_of(struct value value)
{
    return value.base == FIRST_FP ? CPU_FP : CPU_SP;
}

/* Where the value is that register `number` has at a return. */
static struct location locate_last(const struct kept *kept, const struct kept *first,
                                   uint32_t number)
{
    if (same(kept->now, first->now))
        return (struct location){LOCATION_VALUE, number, 0};
    bool is_loaded = kept->now.base == LOADED && kept->source.offset >= 0 &&
                     (kept->source.base == FIRST_SP || kept->source.base == FIRST_FP);
    return is_loaded
               ? (struct location){LOCATION_MEMORY, register_of(kept->source), kept->source.offset}
               : (struct location){0};
}

/* The recipe for a path that returns with this state, if such a path can be real. */
static bool recipe_at_exit(const struct state *state, struct recipe *recipe)
{
    /* A call that never returns seems to run on into the next function, and out of that. */
    bool ran_on = state->called.base == state->sp.base && state->sp.offset <= state->called.offset;
    if ((state->sp.base != FIRST_SP && state->sp.base != FIRST_FP) || state->sp.offset < 0 ||
        ran_on)
        return false;
    return recipe_make(recipe, register_of(state->sp), state->sp.offset,
                       locate_last(&state->fp, &first_state.fp, CPU_FP),
                       locate_last(&state->link, &first_state.link, CPU_LINK));
}

/* JIT code can be too long to follow to its end. But if the PC is in a prologue, the instruction
 * that sets FP shows where the return address is. */
static bool is_frame_being_made(const struct flow *flow, const struct visit *visit)
{
    enum { LONGEST_PROLOGUE = 24 };
    const struct instruction *instruction = &visit->instruction;
    return flow->place->exact && !flow->place->code->module && flow->done <= LONGEST_PROLOGUE &&
           instruction->effect_count == 1 && instruction->effects[0].kind == FP_FROM_SP &&
           instruction->effects[0].amount == 0 && !visit->before.called.base &&
           same(visit->before.fp.now, first_state.fp.now);
}

bool flow_to_exit(const struct flow_place *place, struct recipe *recipe)
{
    FLOW(flow, place, EXIT_BUDGET);
    struct state start = first_state;
    if (!place->exact) {
        start.called = start.sp;
        start.link.now = (struct value){0};
    }
    arrive(&flow, place->pc, &start);

    bool found = false, agreed = true;
    uint64_t address;
    for (const struct visit *visit; (visit = advance(&flow, &address));) {
        struct state state = visit->before;
        struct recipe exit;
        if (is_frame_being_made(&flow, visit)) {
            state.sp = plus(state.sp, 2 * CPU_WORD - CPU_PUSHED);
            return recipe_at_exit(&state, recipe);
        }
        if ((visit->instruction.goes != GOES_BACK && visit->instruction.goes != GOES_IMPORT) ||
            !recipe_at_exit(&state, &exit))
            continue;
        agreed = agreed && (!found || (exit.of[KEPT_PC].offset == recipe->of[KEPT_PC].offset &&
                                       exit.of[KEPT_SP].offset == recipe->of[KEPT_SP].offset));
        if (!found || exit.of[KEPT_PC].base == CPU_FP)
            *recipe = exit;
        if (exit.of[KEPT_PC].base == CPU_FP)
            return true;
        found = true;
    }
    return found && agreed;
}

bool flow_may_reach(const struct flow_place *place, uint64_t callee)
{
    FLOW(flow, place, REACH_BUDGET);
    if (!inside(&flow, callee))
        return true;
    arrive(&flow, callee, &first_state);
    uint64_t address;
    for (const struct visit *visit; (visit = advance(&flow, &address));) {
        const struct instruction *instruction = &visit->instruction;
        if (!visit->decoded || is_place(place, address, instruction) ||
            instruction->goes == GOES_ANYWHERE || instruction->goes == GOES_IMPORT)
            return true;
    }
    return flow.done < flow.queue.count;
}

bool flow_runs_into(const struct flow_place *place, uint64_t start)
{
    enum { LONGEST = 128 };
    FLOW(flow, place, 0);
    struct instruction instruction;
    for (; place->pc - start <= LONGEST && decode(&flow, start, &instruction);
         start += instruction.length) {
        if (is_place(place, start, &instruction))
            return true;
        if (instruction.goes > GOES_CALL)
            break;
    }
    return false;
}
