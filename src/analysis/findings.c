#include "analysis/findings.h"

#include "analysis/parties.h"

#include <stdlib.h>

/* Waits with nothing to name them by are told apart by their stacks. */
struct finding_key {
    struct object object;
    uint32_t trouble, syscall, state, node;
};

/* The keys of what is added up within a finding. */
struct part_key {
    uint32_t finding, node, state, syscall, known, session;
    struct object awaits;
};

struct gatherer {
    const struct profile *profile;
    finding_list *findings;
    const struct troubles *troubles;
    struct intern keys, families;
    struct intern stacks, holdings; /* each with its place in the finding, plus one */
    struct intern threads;
};

static void add_holding(struct gatherer *gatherer, uint32_t id, const struct holder *holder,
                        uint64_t samples)
{
    struct finding *finding = &gatherer->findings->items[id];
    struct part_key key = {id,
                           holder->node,
                           holder->state,
                           holder->syscall,
                           holder_is_named(holder) ? 1 + holder->role : 0,
                           finding->object.kind == WAIT_SERVER_LOCK ? holder->session : NO_SESSION,
                           holder->awaits};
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

/* A log is one thing to wait for, however often it is rotated. */
static uint32_t family_of(struct gatherer *gatherer, uint32_t name)
{
    AUTO_FREE struct text family = {0};
    file_family(profile_string(gatherer->profile, name), &family);
    return 1 + intern_add(&gatherer->families, family.data, family.length);
}

static void add_tally(struct gatherer *gatherer, uint32_t number)
{
    const struct tally *tally = profile_tally(gatherer->profile, number);
    const struct count *count = profile_full_count(gatherer->profile, number);
    const struct context *context = &tally->context;
    const struct wait *wait = profile_wait(gatherer->profile, context->wait);
    const struct object *object = &wait->object;
    bool is_held = wait_is_for_lock(object->kind) || object->kind == WAIT_JOIN ||
                   object->kind == WAIT_SERVER_LOCK;
    struct finding_key key = {*object, gatherer->troubles->of_tally[number],
                              is_held ? 0 : context->syscall, is_held ? 0 : context->state,
                              object->address || object->name || context->cause ? NO_NODE
                                                                                : tally->node};
    if (context->activity == ACTIVITY_DISK && wait_is_for_io(object->kind) && object->name) {
        key.object.name = family_of(gatherer, object->name);
        key.state = STATE_DISK;
    }
    uint32_t id = intern_add(&gatherer->keys, &key, sizeof(key));
    if (id == gatherer->findings->count)
        VEC_PUSH(*gatherer->findings,
                 (struct finding){key.trouble, context->activity, wait->holder.deadlocked,
                                  context->cause, *object, false, key.syscall, key.state,
                                  .samples = 0});

    struct finding *finding = &gatherer->findings->items[id];
    size_t *place =
        intern_slot(&gatherer->stacks, (uint32_t[]){id, tally->node}, 2 * sizeof(uint32_t), NULL);
    if (!*place) {
        VEC_PUSH(finding->stacks, (struct waiting_stack){.node = tally->node});
        *place = finding->stacks.count;
    }
    finding->stacks.items[*place - 1].samples += count->samples;
    finding->samples += count->samples;
    finding->has_many_files |= object->name != finding->object.name;
    VEC_PUSH(finding->tallies, number);
    for (; is_held; wait = profile_wait(gatherer->profile, wait->more)) {
        add_holding(gatherer, id, &wait->holder, count->samples);
        is_held = wait->more != NO_WAIT;
    }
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

static int compare_findings(const void *left, const void *right, void *profile)
{
    const struct finding *a = left, *b = right;
    int order = a->trouble != b->trouble ? COMPARE(a->trouble, b->trouble)
                                         : COMPARE(b->samples, a->samples);
    if (!order)
        order = compare_objects(profile, &a->object, &b->object);
    if (!order)
        order = compare_nodes(profile, a->stacks.items[0].node, b->stacks.items[0].node);
    return order ? order
           : a->state != b->state
               ? COMPARE(a->state, b->state)
               : strcmp(profile_string(profile, a->syscall), profile_string(profile, b->syscall));
}

void findings_init(finding_list *findings, const struct profile *profile)
{
    *findings = (finding_list){0};
    CLEANUP(troubles_deinit) struct troubles troubles;
    troubles_init(&troubles, profile);
    struct gatherer gatherer = {.profile = profile, .findings = findings, .troubles = &troubles};
    intern_init(&gatherer.stacks, sizeof(size_t));
    intern_init(&gatherer.holdings, sizeof(size_t));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_count(profile, id) &&
            !activity_is_running(profile_tally(profile, id)->context.activity))
            add_tally(&gatherer, id);

    VEC_FOR (finding, *findings) {
        VEC_SORT_WITH(finding->stacks, compare_stacks, profile);
        VEC_SORT_WITH(finding->holdings, compare_holdings, profile);
    }
    VEC_SORT_WITH(*findings, compare_findings, profile);
    intern_deinit(&gatherer.keys);
    intern_deinit(&gatherer.families);
    intern_deinit(&gatherer.stacks);
    intern_deinit(&gatherer.holdings);
    intern_deinit(&gatherer.threads);
}

void findings_deinit(finding_list *findings)
{
    VEC_FOR (finding, *findings) {
        free(finding->tallies.items);
        free(finding->stacks.items);
        free(finding->holdings.items);
    }
    free(findings->items);
}
