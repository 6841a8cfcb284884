#include "analysis/findings.h"

#include <stdlib.h>

enum topic findings_topic(const struct profile *profile, const struct context *context)
{
    const struct wait *wait = profile_wait(profile, context->wait);
    uint32_t kind = wait->object.kind;
    if (wait->holder.deadlocked)
        return TOPIC_DEADLOCK;
    if (wait_is_for_lock(kind))
        return TOPIC_LOCK;
    if (context->state == STATE_DISK || (kind > WAIT_READ && kind != WAIT_ACCEPT))
        return TOPIC_IO;
    return wait->object.like_lock ? TOPIC_LIKE_LOCK : kind == WAIT_READ ? TOPIC_INPUT : TOPIC_IDLE;
}

/* Waits with nothing to name them by are told apart by their stacks. */
struct finding_key {
    struct object object;
    uint32_t topic, syscall, state, node;
};

/* The keys of what is added up within a finding. */
struct part_key {
    uint32_t finding, node, state, syscall, known, unused;
    struct object awaits;
};

struct gatherer {
    const struct profile *profile;
    finding_list *findings;
    struct intern keys;             /* each with the sum of its counts */
    struct intern stacks, holdings; /* each with its place in the finding, plus one */
    struct intern threads;
};

static void add_holding(struct gatherer *gatherer, uint32_t id, const struct holder *holder,
                        uint64_t samples)
{
    struct finding *finding = &gatherer->findings->items[id];
    struct part_key key = {id, holder->node,  holder->state, holder->syscall, holder->tid != 0,
                           0,  holder->awaits};
    size_t *place = intern_slot(&gatherer->holdings, &key, sizeof(key), NULL);
    if (!*place) {
        VEC_PUSH(finding->holdings, (struct holding){.holder = *holder});
        *place = finding->holdings.count;
    }
    struct holding *holding = &finding->holdings.items[*place - 1];
    bool added;
    intern_slot(&gatherer->threads, (size_t[]){id, *place, (size_t)holder->tid}, 3 * sizeof(size_t),
                &added);
    holding->threads += added;
    holding->samples += samples;
    if (holder->tid < holding->holder.tid)
        holding->holder = *holder;
}

static void add_tally(struct gatherer *gatherer, const struct tally *tally,
                      const struct count *count)
{
    const struct context *context = &tally->context;
    const struct wait *wait = profile_wait(gatherer->profile, context->wait);
    const struct object *object = &wait->object;
    bool is_held = wait_is_for_lock(object->kind) || object->kind == WAIT_JOIN;
    struct finding_key key = {*object, findings_topic(gatherer->profile, context),
                              is_held ? 0 : context->syscall, is_held ? 0 : context->state,
                              object->address || object->name ? NO_NODE : tally->node};
    uint32_t id = intern_add(&gatherer->keys, &key, sizeof(key));
    if (id == gatherer->findings->count)
        VEC_PUSH(*gatherer->findings,
                 (struct finding){key.topic, *object, key.syscall, key.state, .samples = 0});
    count_add(intern_value(&gatherer->keys, id), count);

    struct finding *finding = &gatherer->findings->items[id];
    size_t *place =
        intern_slot(&gatherer->stacks, (uint32_t[]){id, tally->node}, 2 * sizeof(uint32_t), NULL);
    if (!*place) {
        VEC_PUSH(finding->stacks, (struct waiting_stack){.node = tally->node});
        *place = finding->stacks.count;
    }
    finding->stacks.items[*place - 1].samples += count->samples;
    finding->samples += count->samples;
    if (is_held)
        add_holding(gatherer, id, &wait->holder, count->samples);
}

static int compare_nodes(const struct profile *profile, uint32_t a, uint32_t b)
{
    int order = 0;
    for (; !order && a != NO_NODE && b != NO_NODE;
         a = profile_node(profile, a)->parent, b = profile_node(profile, b)->parent)
        order = profile_compare_frames(profile, profile_node(profile, a)->frame,
                                       profile_node(profile, b)->frame);
    return order ? order : COMPARE(a == NO_NODE, b == NO_NODE);
}

static int compare_objects(const struct profile *profile, const struct object *a,
                           const struct object *b)
{
    int order = strcmp(profile_string(profile, a->name), profile_string(profile, b->name));
    return order                      ? order
           : a->address != b->address ? COMPARE(a->address, b->address)
           : a->pid != b->pid         ? COMPARE(a->pid, b->pid)
                                      : COMPARE(a->kind, b->kind);
}

static int compare_stacks(const void *left, const void *right, void *profile)
{
    const struct waiting_stack *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : compare_nodes(profile, a->node, b->node);
}

static int compare_holdings(const void *left, const void *right, void *profile)
{
    const struct holding *a = left, *b = right;
    int order = a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                         : compare_nodes(profile, a->holder.node, b->holder.node);
    if (!order)
        order = a->holder.tid != b->holder.tid ? COMPARE(b->holder.tid, a->holder.tid)
                                               : COMPARE(a->holder.state, b->holder.state);
    return order ? order : compare_objects(profile, &a->holder.awaits, &b->holder.awaits);
}

/* Locks, I/O and what looks like locks share one rank. Among them, the larger comes first. */
static int compare_findings(const void *left, const void *right, void *profile)
{
    const struct finding *a = left, *b = right;
    bool rivals =
        MIN(a->topic, b->topic) >= TOPIC_LOCK && MAX(a->topic, b->topic) <= TOPIC_LIKE_LOCK;
    int order = rivals ? COMPARE(b->topic_samples, a->topic_samples) : 0;
    if (!order)
        order =
            a->topic != b->topic ? COMPARE(a->topic, b->topic) : COMPARE(b->samples, a->samples);
    if (!order)
        order = compare_objects(profile, &a->object, &b->object);
    if (!order)
        order = compare_nodes(profile, a->stacks.items[0].node, b->stacks.items[0].node);
    return order ? order
           : a->state != b->state
               ? COMPARE(a->state, b->state)
               : strcmp(profile_string(profile, a->syscall), profile_string(profile, b->syscall));
}

/* Whether threads come and go there: the stay that a sample belongs to is shorter than a run. */
static bool is_passing(const struct profile *profile, const struct count *count)
{
    double stay = 1 + (double)count->persistence / (double)count->samples;
    return stay * (double)profile->runs.count < 0.8 * (double)profile->rounds;
}

void findings_init(finding_list *findings, const struct profile *profile)
{
    *findings = (finding_list){0};
    struct gatherer gatherer = {.profile = profile, .findings = findings};
    intern_init(&gatherer.keys, sizeof(struct count));
    intern_init(&gatherer.stacks, sizeof(size_t));
    intern_init(&gatherer.holdings, sizeof(size_t));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_count(profile, id) &&
            profile_tally(profile, id)->context.state != STATE_RUNNING)
            add_tally(&gatherer, profile_tally(profile, id), profile_full_count(profile, id));

    uint64_t totals[TOPICS] = {0};
    VEC_FOR (finding, *findings) {
        if (finding->topic == TOPIC_IDLE &&
            is_passing(profile,
                       intern_value(&gatherer.keys, (uint32_t)(finding - findings->items))))
            finding->topic = TOPIC_PASSING;
        totals[finding->topic] += finding->samples;
        VEC_SORT_WITH(finding->stacks, compare_stacks, profile);
        VEC_SORT_WITH(finding->holdings, compare_holdings, profile);
    }
    VEC_FOR (finding, *findings)
        finding->topic_samples = totals[finding->topic];
    VEC_SORT_WITH(*findings, compare_findings, profile);
    intern_deinit(&gatherer.keys);
    intern_deinit(&gatherer.stacks);
    intern_deinit(&gatherer.holdings);
    intern_deinit(&gatherer.threads);
}

void findings_deinit(finding_list *findings)
{
    VEC_FOR (finding, *findings) {
        free(finding->stacks.items);
        free(finding->holdings.items);
    }
    free(findings->items);
}
