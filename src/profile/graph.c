#include "profile/graph.h"

#include <stdlib.h>

struct counter {
    uint64_t total;
    uint32_t last_stack; /* the node of the stack that was counted last, plus one */
};

static void count_once(struct counter *counter, uint32_t stack, uint64_t count)
{
    counter->total += counter->last_stack == stack + 1 ? 0 : count;
    counter->last_stack = stack + 1;
}

static int compare_functions(const void *left, const void *right, void *profile)
{
    const struct function_count *a = left, *b = right;
    int order = a->self != b->self ? COMPARE(b->self, a->self) : COMPARE(b->total, a->total);
    return order ? order : profile_compare_frames(profile, a->frame, b->frame);
}

static int compare_calls(const void *left, const void *right, void *profile)
{
    const struct call_count *a = left, *b = right;
    int order = COMPARE(b->total, a->total);
    if (!order)
        order = profile_compare_frames(profile, a->caller, b->caller);
    return order ? order : profile_compare_frames(profile, a->callee, b->callee);
}

void graph_init(struct graph *graph, const struct profile *profile, uint64_t least)
{
    AUTO_FREE uint64_t *counts = profile_self_counts(profile);
    AUTO_FREE uint64_t *selves = xcalloc(profile->frames.count, sizeof(*selves));
    AUTO_FREE struct counter *totals = xcalloc(profile->frames.count, sizeof(*totals));
    for (uint32_t stack = 0; stack < profile->nodes.count; stack++) {
        selves[profile_node(profile, stack)->frame] += counts[stack];
        for (uint32_t id = stack; counts[stack] && id != NO_NODE;
             id = profile_node(profile, id)->parent)
            count_once(&totals[profile_node(profile, id)->frame], stack, counts[stack]);
    }

    *graph = (struct graph){0};
    for (uint32_t frame = 0; frame < profile->frames.count; frame++)
        if (totals[frame].total >= MAX(least, 1))
            VEC_PUSH(graph->functions,
                     (struct function_count){frame, selves[frame], totals[frame].total});
    VEC_SORT_WITH(graph->functions, compare_functions, profile);
}

void graph_add_calls(struct graph *graph, const struct profile *profile, uint64_t least)
{
    AUTO_FREE uint64_t *counts = profile_self_counts(profile);
    CLEANUP(intern_deinit) struct intern calls;
    intern_init(&calls, sizeof(struct counter));
    for (uint32_t stack = 0; stack < profile->nodes.count; stack++)
        for (const struct node *node = profile_node(profile, stack);
             counts[stack] && node->parent != NO_NODE; node = profile_node(profile, node->parent)) {
            uint32_t pair[] = {profile_node(profile, node->parent)->frame, node->frame};
            count_once(intern_slot(&calls, pair, sizeof(pair), NULL), stack, counts[stack]);
        }
    for (uint32_t id = 0; id < calls.count; id++) {
        const uint32_t *pair = intern_key(&calls, id);
        uint64_t total = ((const struct counter *)intern_value(&calls, id))->total;
        if (total >= least)
            VEC_PUSH(graph->calls, (struct call_count){pair[0], pair[1], total});
    }
    VEC_SORT_WITH(graph->calls, compare_calls, profile);
}

void graph_deinit(struct graph *graph)
{
    free(graph->functions.items);
    free(graph->calls.items);
}
