#include "compare/compare.h"

#include "compare/attribution.h"
#include "compare/chance.h"
#include "compare/subjects.h"
#include "profile/derive.h"
#include "util/clock.h"

#include <math.h>
#include <stdlib.h>

/* The chance that a comparison of two profiles of the same load reports any change at all. */
#define FALSE_ALARMS 0.01
/* The same for the total alone. Half of such changes are rises. */
#define FALSE_TOTALS 0.02

/* A count that has fewer samples is taken to vary as much as one with so many. */
enum { FEWEST_SAMPLES = 4 };

/* A change that cannot be proven is still shown if it is large. It must meet both of these: */
#define LONG_STAY 2.5  /* its threads wait in one place for this many rounds, on average */
#define LARGE_FACTOR 3 /* one side has this many times the threads of the other */
/* Besides, the difference must be either this many standard deviations of a Poisson count, */
#define LARGE_DEVIATIONS 1.6
/* or all of these: */
#define LARGE_SHARE (1.0 / 3) /* this share of all the threads */
#define NEARLY_A_THREAD 0.75  /* this many threads */
#define NEW_FACTOR 10         /* and this many times the other side */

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

/*
 * A thread that is stuck is a single observation, however many rounds see it, so the test is blind
 * to a stall of a few threads. This tells such a change by its size alone.
 */
static bool is_large(const struct comparison *comparison, const struct change *change,
                     const struct count counts[SIDES])
{
    enum side high = change->weight[NEW] > change->weight[BASE] ? NEW : BASE;
    double larger = change->weight[high], smaller = change->weight[!high];
    if (comparison->basis != PER_SECOND || change->class != WAITING || larger == 0 ||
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
    double rise_a = change_rise(a), rise_b = change_rise(b);
    int order = COMPARE(a->class, b->class);
    if (!order)
        order = COMPARE(rise_a < 0, rise_b < 0);
    if (!order)
        order = COMPARE(a->role != ROLE_CAUSE, b->role != ROLE_CAUSE);
    if (!order)
        order = COMPARE(fabs(rise_b), fabs(rise_a));
    return order ? order : profile_compare_frames(both, a->frame, b->frame);
}

static struct change weigh(const struct comparison *comparison, uint32_t frame,
                           enum weight_class class, const struct count counts[SIDES])
{
    struct change change = {.frame = frame, .class = class};
    for (enum side side = BASE; side < SIDES; side++)
        change.weight[side] = counts[side].samples
                                  ? (double)counts[side].samples * comparison_unit(comparison, side)
                                  : 0;
    return change;
}

static void find_changes(struct comparison *comparison, const struct weights *weights,
                         const struct batches sides[SIDES])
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
        if (!counts[BASE].samples && !counts[NEW].samples)
            continue;
        struct change change =
            weigh(comparison, (uint32_t)(i / WEIGHT_CLASSES), i % WEIGHT_CLASSES, counts);
        comparison->made_up += counts[NEW].samples ? 0 : change.weight[BASE];
        if (chance_of_change(comparison, sides, counts) * (double)comparison->compared <
            FALSE_ALARMS)
            VEC_PUSH(comparison->changes, change);
        else if (is_large(comparison, &change, counts))
            VEC_PUSH(comparison->unproven, change);
    }
}

/*
 * An unproven change may be explained by a proven one, so it gets its role among all changes. The
 * proven changes get theirs among themselves, so that nothing unproven is named as their cause.
 */
static void assign_roles(struct comparison *comparison, const struct weights *weights)
{
    if (comparison->unproven.count) {
        AUTO_FREE change_list all = {0};
        VEC_FOR (change, comparison->unproven)
            VEC_PUSH(all, *change);
        VEC_FOR (change, comparison->changes)
            VEC_PUSH(all, *change);
        attribute_changes(comparison, weights, &all);
        for (size_t i = 0; i < comparison->unproven.count && i < all.count; i++)
            comparison->unproven.items[i] = all.items[i];
    }
    attribute_changes(comparison, weights, &comparison->changes);
}

struct subject {
    struct count counts[SIDES];
};

static void add_subjects(struct intern *subjects, struct profile *both,
                         const struct batches *batches, enum side side)
{
    const struct profile *profile = batches->profile;
    AUTO_FREE struct text wait = {0};
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct context *context = &profile_tally(profile, id)->context;
        const char *labels[] = {subject_wait(profile, context, &wait),
                                subject_statement(profile, context)};
        for (uint32_t i = 0; i < COUNT_OF(labels); i++) {
            if (!*labels[i])
                continue;
            uint32_t key[] = {profile_add_label(both, labels[i]),
                              context->state == STATE_RUNNING ? RUNNING : WAITING, i};
            count_add(
                &((struct subject *)intern_slot(subjects, key, sizeof(key), NULL))->counts[side],
                batches_count(batches, id));
        }
    }
}

static void find_subjects(struct comparison *comparison, const struct batches sides[SIDES])
{
    CLEANUP(intern_deinit) struct intern subjects;
    intern_init(&subjects, sizeof(struct subject));
    for (enum side side = BASE; side < SIDES; side++)
        add_subjects(&subjects, comparison->both, &sides[side], side);
    for (uint32_t id = 0; id < subjects.count; id++) {
        const uint32_t *key = intern_key(&subjects, id);
        const struct count *counts = ((const struct subject *)intern_value(&subjects, id))->counts;
        struct change change = weigh(comparison, key[0], key[1], counts);
        change.is_statement = key[2];
        if (change_rise(&change) <= 0)
            continue;
        if (chance_of_change(comparison, sides, counts) *
                (double)(comparison->compared + subjects.count) <
            FALSE_ALARMS)
            VEC_PUSH(comparison->subjects, change);
        else if (is_large(comparison, &change, counts))
            VEC_PUSH(comparison->unproven_subjects, change);
    }
    VEC_SORT_WITH(comparison->subjects, compare_changes, comparison->both);
    VEC_SORT_WITH(comparison->unproven_subjects, compare_changes, comparison->both);
}

/* Tests the total, and works out how large a rise the samples would show. */
static void test_total(struct comparison *comparison, const struct weights *weights,
                       const struct batches sides[SIDES])
{
    const struct count totals[SIDES] = {sides[BASE].total, sides[NEW].total};
    bool is_per_run = comparison->basis == PER_RUN;
    comparison->total = weigh(comparison, 0, RUNNING, totals);
    comparison->total_has_changed =
        chance_of(change_rise(&comparison->total), chance_measure(comparison, sides, totals)) <
        FALSE_TOTALS;

    struct count tested[SIDES];
    for (enum side side = BASE; side < SIDES; side++)
        tested[side] = is_per_run ? totals[side] : weights->totals[RUNNING][side];
    comparison->tested = weigh(comparison, 0, RUNNING, tested);
    for (enum side side = BASE; side < SIDES; side++) {
        /* No count is surer than a few samples. A share cannot rise beyond all, so half stands for
         * it. */
        if (comparison->basis == PER_SAMPLE)
            tested[side].samples = MIN(tested[side].samples, comparison->unfiltered[side] / 2);
        tested[side].samples = MAX(tested[side].samples, is_per_run ? 0 : FEWEST_SAMPLES);
    }
    comparison->least_rise = chance_least_difference(
        is_per_run ? FALSE_TOTALS : FALSE_ALARMS / (double)MAX(comparison->compared, 1),
        chance_measure(comparison, sides, tested));
    if (comparison->basis == PER_SAMPLE)
        comparison->least_rise =
            fmax(comparison->least_rise, FEWEST_SAMPLES * comparison_unit(comparison, BASE));

    VEC_FOR (change, comparison->changes) {
        if (change->role == ROLE_CAUSE && change->weight[NEW] > 0)
            comparison->made_up += MAX(-change_rise(change), 0);
        comparison->shares_have_changed |= attribution_share_rose(weights, change);
    }
}

static enum basis choose_basis(const struct profile *const profiles[SIDES], enum basis wanted)
{
    bool are_commands = true, are_timed = true;
    for (enum side side = BASE; side < SIDES; side++) {
        if (!profiles[side]->rounds || (profile_lacks(profiles[side]) & FACT_ROUNDS))
            return PER_SAMPLE;
        are_timed &= profiles[side]->runs.count > 0;
        VEC_FOR (run, profiles[side]->runs) {
            are_commands &= run->is_whole_command != 0;
            are_timed &= run->elapsed > 0;
        }
    }
    return are_timed && (wanted == PER_RUN || (wanted == PER_CHOICE && are_commands)) ? PER_RUN
                                                                                      : PER_SECOND;
}

static void add_side(struct comparison *comparison, struct weights *weights,
                     struct batches *batches, enum side side, const uint32_t *nodes)
{
    const struct profile *profile = batches->profile;
    comparison->runs[side] = profile_run_count(profile);
    comparison->rounds[side] = profile->rounds;
    comparison->samples[side] = profile->samples;
    VEC_FOR (run, profile->runs) {
        comparison->unfiltered[side] += (uint64_t)run->samples;
        comparison->seconds[side] += (double)run->elapsed / SECOND;
    }
    comparison->selves[side] = xcalloc(comparison->both->nodes.count, sizeof(uint64_t));
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        const struct count *count = batches_count(batches, id);
        enum weight_class class =
            comparison->has_states && tally->context.state != STATE_RUNNING ? WAITING : RUNNING;
        comparison->selves[side][nodes[tally->node]] += count->samples;
        if (class == WAITING && tally->context.activity == ACTIVITY_IDLE)
            continue;
        add_stack(weights, comparison->both, nodes[tally->node], class, side, count);
        count_add(&weights->totals[class][side], count);
        count_add(&batches->total, count);
    }
}

void comparison_init(struct comparison *comparison, const struct profile *const profiles[SIDES],
                     const char *const names[SIDES], enum basis wanted)
{
    unsigned lacks = profile_lacks(profiles[BASE]) | profile_lacks(profiles[NEW]);
    struct profile *both = profile_create(false);
    *comparison = (struct comparison){.both = both,
                                      .basis = choose_basis(profiles, wanted),
                                      .has_states = !(lacks & FACT_STATES)};
    uint32_t *nodes[SIDES] = {copy_nodes(profiles[BASE], both)};
    nodes[NEW] = copy_nodes(profiles[NEW], both);

    struct weights weights = {.functions = xcalloc(both->frames.count, sizeof(*weights.functions))};
    intern_init(&weights.calls, sizeof(struct call_weight));
    struct batches sides[SIDES];
    for (enum side side = BASE; side < SIDES; side++) {
        struct text name = {0};
        text_add_clean(&name, names[side]);
        comparison->names[side] = name.data;
        batches_init(&sides[side], profiles[side], comparison->basis == PER_RUN);
        add_side(comparison, &weights, &sides[side], side, nodes[side]);
        free(nodes[side]);
    }

    find_changes(comparison, &weights, sides);
    assign_roles(comparison, &weights);
    VEC_SORT_WITH(comparison->unproven, compare_changes, both);
    VEC_SORT_WITH(comparison->changes, compare_changes, both);
    test_total(comparison, &weights, sides);
    if (comparison->has_states && comparison->samples[NEW])
        find_subjects(comparison, sides);
    free(weights.functions);
    intern_deinit(&weights.calls);
    batches_deinit(&sides[BASE]);
    batches_deinit(&sides[NEW]);
}
