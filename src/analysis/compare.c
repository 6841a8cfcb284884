#include "analysis/compare.h"

#include "analysis/blame.h"
#include "profile/derive.h"

#include <math.h>
#include <stdlib.h>

/* The chance that a comparison of two like profiles shows anything at all. */
#define FALSE_ALARMS 0.01
/* With fewer batches than this, the differences between them say little. */
enum { ENOUGH_BATCHES = 8 };

/* What makes a change large, if it cannot be proven. docs/store.md has these in words. */
#define LONG_STAY 2.5
#define LARGE_FACTOR 3
#define LARGE_DEVIATIONS 1.6
#define LARGE_SHARE (1.0 / 3)
#define NEARLY_A_THREAD 0.75
#define NEW_FACTOR 10

static void add_stack(struct weights *weights, const struct profile *both, uint32_t node,
                      enum weight_class class, enum side side, const struct count *count)
{
    uint64_t stack = ++weights->stacks;
    for (uint32_t callee = INTERN_NONE; node != NO_NODE; node = profile_node(both, node)->parent) {
        uint32_t frame = profile_node(both, node)->frame;
        struct function_weight *function = &weights->functions[frame];
        if (function->last_stack != stack)
            count_add(&function->counts[class][side], count);
        function->last_stack = stack;
        if (callee != INTERN_NONE && callee != frame) {
            struct call_weight *call = intern_slot(&weights->calls, &(struct call){frame, callee},
                                                   sizeof(struct call), NULL);
            call->samples[class][side] += call->last_stack == stack ? 0 : count->samples;
            call->last_stack = stack;
        }
        callee = frame;
    }
}

/* Returns, for each node of `from`, the same node in `both`. */
static uint32_t *copy_nodes(const struct profile *from, struct profile *both)
{
    AUTO_FREE uint32_t *frames = xcalloc(from->frames.count, sizeof(*frames));
    for (uint32_t id = 0; id < from->frames.count; id++)
        frames[id] = derive_frame(from, id, both);
    uint32_t *nodes = xcalloc(from->nodes.count, sizeof(*nodes));
    for (uint32_t id = 0; id < from->nodes.count; id++) {
        const struct node *node = profile_node(from, id);
        nodes[id] = profile_add_node(both, node->parent == NO_NODE ? NO_NODE : nodes[node->parent],
                                     frames[node->frame]);
    }
    return nodes;
}

/* The variance of a count, as seen between its batches; or -1 if they are too few. */
static double seen_variance(const struct count *count, const struct profile *profile)
{
    double rate = (double)count->samples / (double)profile->rounds, squares = 0, batches = 0;
    for (size_t i = 0; i < BATCHES; i++) {
        squares += pow(count->batches[i] - rate * profile->batching.rounds[i], 2);
        batches += profile->batching.rounds[i] > 0;
    }
    return batches < ENOUGH_BATCHES ? -1 : squares * batches / (batches - 1);
}

/* The chance of a difference at least this large, if nothing had changed. */
static double chance_of(const struct comparison *comparison, const struct count counts[SIDES],
                        const struct profile *const profiles[SIDES])
{
    double unit[SIDES], weight[SIDES], own = 0, pooled = 0;
    for (enum side side = BASE; side < SIDES; side++) {
        unit[side] = comparison_unit(comparison, side);
        weight[side] = (double)counts[side].samples * unit[side];
    }
    double mean =
        (double)(counts[BASE].samples + counts[NEW].samples) / (1 / unit[BASE] + 1 / unit[NEW]);
    for (enum side side = BASE; side < SIDES; side++) {
        double seen = comparison->by_share ? -1 : seen_variance(&counts[side], profiles[side]);
        /* A busy thread's samples vary less than independent ones, if the batches say so. */
        double spread = comparison->by_share ? 1 - mean : seen < 0 ? 1 : 0.5;
        double least = spread * (double)counts[side].samples + (double)counts[side].persistence;
        own += MAX(seen, least) * unit[side] * unit[side];
        pooled += spread * mean * unit[side];
    }
    double variance = MAX(own, pooled);
    if (variance <= 0)
        return 1;
    /* As the variance is an estimate too, this is Student's t, turned into a normal deviate. */
    double t = fabs(weight[NEW] - weight[BASE]) / sqrt(variance), freedom = 30;
    return erfc(sqrt((freedom - 0.5) * log1p(t * t / freedom) / 2));
}

/*
 * A thread that is stuck is a single observation, however many rounds see it, so the test is blind
 * to a stall of a few threads. This tells such a change by its size alone.
 */
static bool is_large(const struct comparison *comparison, const struct change *change,
                     const struct count counts[SIDES])
{
    enum side high = change->weight[NEW] > change->weight[BASE] ? NEW : BASE;
    double larger = change->weight[high], smaller = change->weight[!high];
    if (comparison->by_share || change->class != WAITING || larger == 0 ||
        larger < LARGE_FACTOR * smaller)
        return false;
    double stay = 1 + (double)counts[high].persistence / (double)counts[high].samples,
           threads = (double)MAX(comparison->unfiltered[high], comparison->samples[high]) *
                     comparison_unit(comparison, high);
    /* A count of n threads that come and go varies by about the root of n. */
    bool are_many = larger - smaller >= LARGE_DEVIATIONS * sqrt(larger + smaller);
    /* One or two threads matter only where there are hardly any others. */
    bool are_most = larger >= NEW_FACTOR * smaller &&
                    larger - smaller >= MAX(NEARLY_A_THREAD, LARGE_SHARE * threads);
    return stay >= LONG_STAY && (are_many || are_most);
}

static int compare_changes(const void *left, const void *right, void *both)
{
    const struct change *a = left, *b = right;
    double rise_a = a->weight[NEW] - a->weight[BASE], rise_b = b->weight[NEW] - b->weight[BASE];
    int order = COMPARE(a->class, b->class);
    if (!order)
        order = COMPARE(rise_a < 0, rise_b < 0);
    if (!order)
        order = COMPARE(a->role != ROLE_CAUSE, b->role != ROLE_CAUSE);
    if (!order)
        order = COMPARE(fabs(rise_b), fabs(rise_a));
    return order ? order : profile_compare_frames(both, a->frame, b->frame);
}

static void find_changes(struct comparison *comparison, const struct weights *weights,
                         const struct profile *const profiles[SIDES])
{
    size_t count = (size_t)comparison->both->frames.count * WEIGHT_CLASSES;
    for (size_t i = 0; i < count; i++) {
        const struct count *counts =
            weights->functions[i / WEIGHT_CLASSES].counts[i % WEIGHT_CLASSES];
        comparison->compared += counts[BASE].samples || counts[NEW].samples;
    }
    for (size_t i = 0; i < count; i++) {
        const struct count *counts =
            weights->functions[i / WEIGHT_CLASSES].counts[i % WEIGHT_CLASSES];
        struct change change = {.frame = (uint32_t)(i / WEIGHT_CLASSES),
                                .class = i % WEIGHT_CLASSES};
        for (enum side side = BASE; side < SIDES; side++)
            change.weight[side] = (double)counts[side].samples * comparison_unit(comparison, side);
        if (chance_of(comparison, counts, profiles) * (double)comparison->compared < FALSE_ALARMS)
            VEC_PUSH(comparison->changes, change);
        else if (is_large(comparison, &change, counts))
            VEC_PUSH(comparison->unproven, change);
    }
}

/* An unproven change can carry a proven one, but has no say in the roles of those. */
static void assign_roles(struct comparison *comparison, const struct weights *weights)
{
    if (comparison->unproven.count) {
        AUTO_FREE change_list all = {0};
        VEC_FOR (change, comparison->unproven)
            VEC_PUSH(all, *change);
        VEC_FOR (change, comparison->changes)
            VEC_PUSH(all, *change);
        blame_assign(comparison, weights, &all);
        for (size_t i = 0; i < comparison->unproven.count && i < all.count; i++)
            comparison->unproven.items[i] = all.items[i];
    }
    blame_assign(comparison, weights, &comparison->changes);
}

void comparison_init(struct comparison *comparison, const struct profile *const profiles[SIDES],
                     const char *const names[SIDES])
{
    unsigned lacks = profile_lacks(profiles[BASE]) | profile_lacks(profiles[NEW]);
    struct profile *both = profile_create(false);
    *comparison = (struct comparison){.both = both,
                                      .by_share = (lacks & FACT_ROUNDS) ||
                                                  !profiles[BASE]->rounds || !profiles[NEW]->rounds,
                                      .has_states = !(lacks & FACT_STATES)};
    uint32_t *nodes[SIDES] = {copy_nodes(profiles[BASE], both)};
    nodes[NEW] = copy_nodes(profiles[NEW], both);

    struct weights weights = {.functions = xcalloc(both->frames.count, sizeof(*weights.functions))};
    intern_init(&weights.calls, sizeof(struct call_weight));
    for (enum side side = BASE; side < SIDES; side++) {
        const struct profile *profile = profiles[side];
        struct text name = {0};
        text_add_clean(&name, names[side]);
        comparison->names[side] = name.data;
        comparison->rounds[side] = profile->rounds;
        comparison->samples[side] = profile->samples;
        VEC_FOR (run, profile->runs)
            comparison->unfiltered[side] += (uint64_t)run->samples;
        comparison->selves[side] = xcalloc(both->nodes.count, sizeof(uint64_t));
        for (uint32_t id = 0; id < profile->tallies.count; id++) {
            const struct tally *tally = profile_tally(profile, id);
            bool waits = comparison->has_states && tally->context.state != STATE_RUNNING;
            comparison->selves[side][nodes[side][tally->node]] += profile_count(profile, id);
            add_stack(&weights, both, nodes[side][tally->node], waits ? WAITING : RUNNING, side,
                      profile_full_count(profile, id));
        }
        free(nodes[side]);
    }

    if (comparison->samples[BASE] || comparison->samples[NEW])
        find_changes(comparison, &weights, profiles);
    assign_roles(comparison, &weights);
    VEC_SORT_WITH(comparison->unproven, compare_changes, both);
    VEC_SORT_WITH(comparison->changes, compare_changes, both);
    free(weights.functions);
    intern_deinit(&weights.calls);
}
