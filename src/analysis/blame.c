/*
 * A rise shows in every caller of its cause, and in its callees too if they are called more. What
 * marks the cause is that proportions change at it: it takes a larger share of its caller's time,
 * while its own callees keep their shares of it.
 */
#include "analysis/blame.h"

#include <math.h>
#include <stdlib.h>

/* The part of a function's rise that others must account for, if it is to count as carrying it. */
#define MOST 0.75
/* A share has risen if it has by this many standard errors. */
#define CLEARLY 2.5
/* Each pass settles at least one more level of calls. */
enum { MOST_PASSES = 200 };

struct suspect {
    struct change *change; /* NULL if its weight did not move this way */
    bool has_caller, leads_from_root;
    double explained, largest;
    uint32_t by;
};

/* One class and one direction. A fall is looked at as a rise from NEW to BASE. */
struct inquiry {
    const struct comparison *comparison;
    const struct weights *weights;
    enum weight_class class;
    enum side from, to;
    struct suspect *suspects;
};

static double rise_of(const struct inquiry *inquiry, const uint64_t samples[SIDES])
{
    return (double)samples[inquiry->to] * comparison_unit(inquiry->comparison, inquiry->to) -
           (double)samples[inquiry->from] * comparison_unit(inquiry->comparison, inquiry->from);
}

/* Whether `part` has become a larger share of the function's samples, or of all its classes. */
static bool share_rose(const struct inquiry *inquiry, const uint64_t part[SIDES], uint32_t frame,
                       bool of_all)
{
    const struct function_weight *function = &inquiry->weights->functions[frame];
    double whole[SIDES];
    for (enum side side = BASE; side < SIDES; side++)
        whole[side] = (double)(function->counts[inquiry->class][side].samples +
                               (of_all ? function->counts[!inquiry->class][side].samples : 0));
    if (whole[BASE] == 0 || whole[NEW] == 0)
        return false;
    double mean = (double)(part[BASE] + part[NEW]) / (whole[BASE] + whole[NEW]);
    double rise = (double)part[inquiry->to] / whole[inquiry->to] -
                  (double)part[inquiry->from] / whole[inquiry->from];
    return rise > CLEARLY * sqrt(mean * (1 - mean) * (1 / whole[BASE] + 1 / whole[NEW]));
}

static bool is_only_call(const struct inquiry *inquiry, const struct call *call,
                         const uint64_t samples[SIDES])
{
    const struct count *counts = inquiry->weights->functions[call->caller].counts[inquiry->class];
    return samples[BASE] == counts[BASE].samples && samples[NEW] == counts[NEW].samples;
}

static bool callee_explains(const struct inquiry *inquiry, const struct call *call,
                            const uint64_t samples[SIDES])
{
    struct suspect *caller = &inquiry->suspects[call->caller],
                   *callee = &inquiry->suspects[call->callee];
    /* With nothing to go by, the start of every thread is not to be blamed. */
    if ((!caller->has_caller || caller->leads_from_root) && is_only_call(inquiry, call, samples))
        return callee->leads_from_root = true;
    /* A helper that costs its other callers no more than before has not become dearer. */
    if (share_rose(inquiry, samples, call->callee, false))
        return false;
    return callee->change->role == ROLE_CALLER ||
           share_rose(inquiry, samples, call->caller, false) ||
           share_rose(inquiry, samples, call->caller, true);
}

/* Gives `role` to each function whose rise its callees, or its callers, account for. */
static bool pass(const struct inquiry *inquiry, enum role role)
{
    const struct intern *calls = &inquiry->weights->calls;
    struct suspect *suspects = inquiry->suspects;
    uint32_t count = inquiry->comparison->both->frames.count;
    for (uint32_t frame = 0; frame < count; frame++)
        suspects[frame].explained = suspects[frame].largest = 0;
    for (uint32_t id = 0; id < calls->count; id++) {
        const struct call *call = intern_key(calls, id);
        const uint64_t *samples =
            ((const struct call_weight *)intern_value(calls, id))->samples[inquiry->class];
        struct suspect *caller = &suspects[call->caller], *callee = &suspects[call->callee];
        if (!caller->change || !callee->change ||
            !(role == ROLE_CALLER ? callee_explains(inquiry, call, samples)
                                  : caller->change->role != ROLE_CALLER))
            continue;
        struct suspect *carrier = role == ROLE_CALLER ? caller : callee;
        const struct change *other = (role == ROLE_CALLER ? callee : caller)->change;
        if (other->role != ROLE_CAUSE && other->carries == carrier->change->frame)
            continue; /* in a cycle of calls, somebody must be left to blame */
        double rise = rise_of(inquiry, samples);
        carrier->explained += rise;
        if (rise > carrier->largest) {
            carrier->largest = rise;
            carrier->by = other->frame;
        }
    }

    bool changed = false;
    for (uint32_t frame = 0; frame < count; frame++) {
        struct change *change = suspects[frame].change;
        if (!change || change->role != ROLE_CAUSE ||
            suspects[frame].explained <
                MOST * (change->weight[inquiry->to] - change->weight[inquiry->from]))
            continue;
        uint32_t cause = suspects[frame].by;
        while (suspects[cause].change->role != ROLE_CAUSE)
            cause = suspects[cause].change->carries;
        if (cause != frame) {
            change->role = role;
            change->carries = cause;
            changed = true;
        }
    }
    return changed;
}

static void inquire(const struct comparison *comparison, const struct weights *weights,
                    change_list *changes, enum weight_class class, enum side to)
{
    AUTO_FREE struct suspect *suspects = xcalloc(comparison->both->frames.count, sizeof(*suspects));
    struct inquiry inquiry = {comparison, weights, class, to == NEW ? BASE : NEW, to, suspects};
    VEC_FOR (change, *changes)
        if (change->class == class && change->weight[to] > change->weight[inquiry.from])
            suspects[change->frame].change = change;
    for (uint32_t id = 0; id < weights->calls.count; id++)
        suspects[((const struct call *)intern_key(&weights->calls, id))->callee].has_caller = true;

    for (enum role role = ROLE_CALLER; role <= ROLE_CALLEE; role++)
        for (int i = 0; i < MOST_PASSES && pass(&inquiry, role);)
            i++;
    VEC_FOR (change, *changes)
        while (suspects[change->frame].change == change && change->role != ROLE_CAUSE &&
               suspects[change->carries].change->role != ROLE_CAUSE)
            change->carries = suspects[change->carries].change->carries;
}

void blame_assign(const struct comparison *comparison, const struct weights *weights,
                  change_list *changes)
{
    for (enum weight_class class = RUNNING; changes->count && class < WEIGHT_CLASSES; class ++) {
        inquire(comparison, weights, changes, class, NEW);
        inquire(comparison, weights, changes, class, BASE);
    }
}
