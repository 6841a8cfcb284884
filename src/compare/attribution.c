/*
 * A rise shows in every caller of its cause, and in its callees too if they are called more. What
 * marks the cause is that proportions change at it: it takes a larger share of its caller's time,
 * while its own callees keep their shares of it.
 */
#include "compare/attribution.h"

#include "activity/judge.h"

#include <math.h>
#include <stdlib.h>

/* The part of a function's rise that others must account for, if it is to count as carrying it. */
#define EXPLAINED_PART 0.75
/* The same for runs, where a caller's rise also has all the noise of the machine's speed. */
#define EXPLAINED_PART_OF_RUNS 0.5
/* Where one side has under this share of the other's work, it has no proportions to compare with.
 * The cause is then the deepest named function that has this part of the rise. */
#define IDLE_SHARE 0.1
#define COVERING_PART 0.85
/* A share has risen if it has by this many standard errors. */
#define STANDARD_ERRORS 2.5
/* Each pass settles at least one more level of calls. */
enum { MOST_PASSES = 200 };

/* A function as a possible cause. */
struct candidate {
    struct change *change; /* NULL if its weight did not move this way */
    bool has_caller;
    bool leads_from_root; /* it is on an unbranched path from the start of a thread */
    double explained;     /* how much of its rise other functions account for */
    double largest;       /* the largest part of that */
    uint32_t by;          /* the frame that accounts for the largest part */
};

/* A search for causes in one class and one direction. A fall is a rise from NEW to BASE. */
struct search {
    const struct comparison *comparison;
    const struct weights *weights;
    enum weight_class class;
    enum side from, to;
    struct candidate *candidates;
};

static double rise_of(const struct search *search, const uint64_t samples[SIDES])
{
    return (double)samples[search->to] * comparison_unit(search->comparison, search->to) -
           (double)samples[search->from] * comparison_unit(search->comparison, search->from);
}

static bool is_larger_share(const double parts[SIDES], const double wholes[SIDES], enum side to)
{
    if (wholes[BASE] == 0 || wholes[NEW] == 0)
        return false;
    double mean = (parts[BASE] + parts[NEW]) / (wholes[BASE] + wholes[NEW]);
    return parts[to] / wholes[to] - parts[!to] / wholes[!to] >
           STANDARD_ERRORS * sqrt(mean * (1 - mean) * (1 / wholes[BASE] + 1 / wholes[NEW]));
}

bool attribution_share_rose(const struct weights *weights, const struct change *change)
{
    double parts[SIDES], wholes[SIDES];
    for (enum side side = BASE; side < SIDES; side++) {
        parts[side] = (double)weights->functions[change->frame].counts[change->class][side].samples;
        wholes[side] = (double)(weights->totals[RUNNING][side].samples +
                                weights->totals[WAITING][side].samples);
    }
    return change->role == ROLE_CAUSE && change_rise(change) > 0 &&
           is_larger_share(parts, wholes, NEW);
}

/* Whether `part` has become a larger share of the function's samples, or of all its classes. */
static bool share_rose(const struct search *search, const uint64_t part[SIDES], uint32_t frame,
                       bool of_all)
{
    const struct function_weight *function = &search->weights->functions[frame];
    double whole[SIDES];
    for (enum side side = BASE; side < SIDES; side++)
        whole[side] = (double)(function->counts[search->class][side].samples +
                               (of_all ? function->counts[!search->class][side].samples : 0));
    return is_larger_share((double[]){(double)part[BASE], (double)part[NEW]}, whole, search->to);
}

static bool is_only_call(const struct search *search, const struct call *call,
                         const uint64_t samples[SIDES])
{
    const struct count *counts = search->weights->functions[call->caller].counts[search->class];
    return samples[BASE] == counts[BASE].samples && samples[NEW] == counts[NEW].samples;
}

static bool callee_explains(const struct search *search, const struct call *call,
                            const uint64_t samples[SIDES])
{
    struct candidate *caller = &search->candidates[call->caller],
                     *callee = &search->candidates[call->callee];
    /* A thread's start functions rise with all that they call, so they are never the cause. */
    if ((!caller->has_caller || caller->leads_from_root) && is_only_call(search, call, samples))
        return callee->leads_from_root = true;
    /* If this caller's share of the callee rose, it is this caller that changed, and not the
     * callee. */
    if (share_rose(search, samples, call->callee, false))
        return false;
    return callee->change->role == ROLE_CALLER ||
           share_rose(search, samples, call->caller, false) ||
           share_rose(search, samples, call->caller, true);
}

/* Gives `role` to each function whose rise its callees, or its callers, account for.
 * Returns whether any function got it. */
static bool assign_role(const struct search *search, enum role role)
{
    const struct intern *calls = &search->weights->calls;
    struct candidate *candidates = search->candidates;
    uint32_t count = search->comparison->both->frames.count;
    for (uint32_t frame = 0; frame < count; frame++)
        candidates[frame].explained = candidates[frame].largest = 0;
    for (uint32_t id = 0; id < calls->count; id++) {
        const struct call *call = intern_key(calls, id);
        const uint64_t *samples =
            ((const struct call_weight *)intern_value(calls, id))->samples[search->class];
        struct candidate *caller = &candidates[call->caller], *callee = &candidates[call->callee];
        if (!caller->change || !callee->change ||
            !(role == ROLE_CALLER ? callee_explains(search, call, samples)
                                  : caller->change->role != ROLE_CALLER))
            continue;
        struct candidate *carrier = role == ROLE_CALLER ? caller : callee;
        const struct change *other = (role == ROLE_CALLER ? callee : caller)->change;
        if (other->role != ROLE_CAUSE && other->carries == carrier->change->frame)
            continue; /* in a cycle of calls, one function must remain the cause */
        double rise = rise_of(search, samples);
        carrier->explained += rise;
        if (rise > carrier->largest) {
            carrier->largest = rise;
            carrier->by = other->frame;
        }
    }

    bool changed = false;
    for (uint32_t frame = 0; frame < count; frame++) {
        struct change *change = candidates[frame].change;
        if (!change || change->role != ROLE_CAUSE ||
            candidates[frame].explained <
                (search->comparison->basis == PER_RUN && role == ROLE_CALLER
                     ? EXPLAINED_PART_OF_RUNS
                     : EXPLAINED_PART) *
                    (change->weight[search->to] - change->weight[search->from]))
            continue;
        uint32_t cause = candidates[frame].by;
        while (candidates[cause].change->role != ROLE_CAUSE)
            cause = candidates[cause].change->carries;
        if (cause != frame) {
            change->role = role;
            change->carries = cause;
            changed = true;
        }
    }
    return changed;
}

/* The callee that has nearly all of a rise of that size, or INTERN_NONE. */
static uint32_t covering_callee(const struct search *search, uint32_t caller, double rise)
{
    const struct intern *calls = &search->weights->calls;
    for (uint32_t id = 0; id < calls->count; id++) {
        const struct call *call = intern_key(calls, id);
        const struct change *callee = search->candidates[call->callee].change;
        if (call->caller == caller && callee && callee->role == ROLE_CALLEE &&
            rise_of(search, ((const struct call_weight *)intern_value(calls, id))
                                ->samples[search->class]) >= COVERING_PART * rise)
            return call->callee;
    }
    return INTERN_NONE;
}

/* Passes the role of a cause down to the deepest named function that covers it. */
static void descend(const struct search *search, change_list *changes, struct change *top)
{
    double rise = fabs(change_rise(top));
    AUTO_FREE frame_list path = {0};
    size_t depth = 0;
    for (uint32_t frame = top->frame; frame != INTERN_NONE && path.count < MOST_PASSES;
         frame = covering_callee(search, frame, rise)) {
        const char *name = profile_frame_name(search->comparison->both, frame);
        depth = strstr(name, "+0x") || activity_name_tells_nothing(name) ? depth : path.count;
        VEC_PUSH(path, frame);
    }
    if (!depth)
        return;
    for (size_t i = 0; i < depth; i++)
        search->candidates[path.items[i]].change->role = ROLE_CALLER;
    search->candidates[path.items[depth]].change->role = ROLE_CAUSE;
    VEC_FOR (change, *changes)
        if (search->candidates[change->frame].change == change && change->carries == top->frame &&
            change != top)
            change->carries = path.items[depth];
    top->carries = path.items[depth];
}

static void attribute(const struct comparison *comparison, const struct weights *weights,
                      change_list *changes, enum weight_class class, enum side to)
{
    AUTO_FREE struct candidate *candidates =
        xcalloc(comparison->both->frames.count, sizeof(*candidates));
    struct search search = {comparison, weights, class, to == NEW ? BASE : NEW, to, candidates};
    VEC_FOR (change, *changes)
        if (change->class == class && change->weight[to] > change->weight[search.from])
            candidates[change->frame].change = change;
    for (uint32_t id = 0; id < weights->calls.count; id++)
        candidates[((const struct call *)intern_key(&weights->calls, id))->callee].has_caller =
            true;

    for (enum role role = ROLE_CALLER; role <= ROLE_CALLEE; role++)
        for (int i = 0; i < MOST_PASSES && assign_role(&search, role);)
            i++;
    VEC_FOR (change, *changes)
        while (candidates[change->frame].change == change && change->role != ROLE_CAUSE &&
               candidates[change->carries].change->role != ROLE_CAUSE)
            change->carries = candidates[change->carries].change->carries;

    const struct count *totals = weights->totals[class];
    if ((double)totals[!to].samples * comparison_unit(comparison, !to) >=
        IDLE_SHARE * (double)totals[to].samples * comparison_unit(comparison, to))
        return;
    AUTO_FREE frame_list tops = {0};
    VEC_FOR (change, *changes)
        if (candidates[change->frame].change == change && change->role == ROLE_CAUSE)
            VEC_PUSH(tops, change->frame);
    VEC_FOR (top, tops)
        descend(&search, changes, candidates[*top].change);
}

void attribute_changes(const struct comparison *comparison, const struct weights *weights,
                       change_list *changes)
{
    for (enum weight_class class = RUNNING; changes->count && class < WEIGHT_CLASSES; class ++) {
        attribute(comparison, weights, changes, class, NEW);
        attribute(comparison, weights, changes, class, BASE);
    }
}
