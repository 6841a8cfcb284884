/* Divides the findings by the very lock, file or socket that their threads wait for. */
#include "diagnosis/diagnose.h"

#include "diagnosis/steps.h"
#include "diagnosis/waiters.h"

#include <stdlib.h>

struct object_key {
    struct object object;
    uint32_t finding, syscall, state;
    uint32_t node; /* waits with nothing to name them by are told apart by their stacks */
};

static bool has_holder(const struct object *object)
{
    return wait_is_for_lock(object->kind) || object->kind == WAIT_JOIN ||
           object->kind == WAIT_SERVER_LOCK;
}

int compare_nodes(const struct profile *profile, uint32_t a, uint32_t b)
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
    const struct stack_samples *a = left, *b = right;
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

static int compare_waits(const void *left, const void *right, void *profile)
{
    const struct object_waits *a = left, *b = right;
    int order = a->finding != b->finding ? COMPARE(a->finding, b->finding)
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

static struct object_waits *add_tally(const struct diagnosis *diagnosis, uint32_t id,
                                      struct intern *objects, struct intern *families)
{
    const struct profile *profile = diagnosis->profile;
    const struct tally *tally = profile_tally(profile, id);
    const struct context *context = &tally->context;
    const struct wait *wait = profile_wait(profile, context->wait);
    const struct object *object = &wait->object;
    uint32_t finding = diagnosis->finding_of_tally[id];
    /* Waits with no known cause have a finding for each place, but one condition is one thing. */
    bool is_one_thing = object->address && finding != NO_FINDING &&
                        (diagnosis->findings.items[finding].class == CLASS_UNKNOWN_CAUSE ||
                         diagnosis->findings.items[finding].class == CLASS_EXPECTED);
    struct object_key key = {
        *object, is_one_thing ? NO_FINDING - 1 : finding, has_holder(object) ? 0 : context->syscall,
        has_holder(object) ? 0 : context->state,
        object->address || object->name || context->cause ? NO_NODE : tally->node};
    /* A log is one thing to wait for, however often it is rotated. */
    if (context->activity == ACTIVITY_DISK && wait_is_for_io(object->kind) && object->name) {
        AUTO_FREE struct text family = {0};
        file_family(profile_string(profile, object->name), &family);
        key.object.name = 1 + intern_add(families, family.data, family.length);
        key.state = STATE_DISK;
    }
    struct object_waits *waits = intern_slot(objects, &key, sizeof(key), NULL);
    if (!waits->samples)
        *waits = (struct object_waits){.finding = finding,
                                       .activity = context->activity,
                                       .is_deadlock = wait->holder.deadlocked,
                                       .cause = context->cause,
                                       .syscall = key.syscall,
                                       .state = key.state,
                                       .object = *object};
    waits->finding = MIN(waits->finding, finding);
    waits->samples += profile_count(profile, id);
    waits->has_many_files |= object->name != waits->object.name;
    VEC_PUSH(waits->tallies, id);
    return waits;
}

static void sum_stacks_and_holdings(const struct profile *profile, struct object_waits *waits)
{
    SUM_TABLE(stacks, struct stack_samples);
    SUM_TABLE(holdings, struct holding);
    SUM_TABLE(threads, uint64_t);
    VEC_FOR (id, waits->tallies) {
        const struct tally *tally = profile_tally(profile, *id);
        uint64_t samples = profile_count(profile, *id);
        struct stack_samples *stack = SUM_AT(&stacks, tally->node);
        *stack = (struct stack_samples){stack->samples + samples, tally->node};
        uint32_t next = has_holder(&waits->object) ||
                                holder_is_named(&profile_wait(profile, tally->context.wait)->holder)
                            ? tally->context.wait
                            : NO_WAIT;
        for (; next != NO_WAIT; next = profile_wait(profile, next)->more) {
            const struct holder *holder = &profile_wait(profile, next)->holder;
            const struct object *awaits = &holder->awaits;
            struct holding *holding =
                SUM_AT(&holdings, holder_is_named(holder) ? 1 + holder->role : 0,
                       waits->object.kind == WAIT_SERVER_LOCK ? holder->session : NO_SESSION,
                       holder->node, holder->state, holder->syscall, awaits->address,
                       (uint64_t)awaits->pid, awaits->kind, awaits->name);
            if (!holding->samples || holder->tid < holding->holder.tid)
                holding->holder = *holder;
            holding->samples += samples;
            holding->threads +=
                SUM_ADD(&threads, 1, (uintptr_t)holding, (uint64_t)holder->tid) == 1;
        }
    }
    SUM_RANK(&stacks, waits->stacks, compare_stacks, profile);
    SUM_RANK(&holdings, waits->holdings, compare_holdings, profile);
}

void diagnose_objects(struct diagnosis *diagnosis)
{
    const struct profile *profile = diagnosis->profile;
    SUM_TABLE(objects, struct object_waits);
    CLEANUP(intern_deinit) struct intern families = {0};
    AUTO_FREE struct object_waits **of_tally = xcalloc(profile->tallies.count, sizeof(void *));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_count(profile, id) &&
            !activity_is_running(profile_tally(profile, id)->context.activity))
            of_tally[id] = add_tally(diagnosis, id, &objects, &families);
    VEC_FOR (finding, diagnosis->findings)
        VEC_FOR (id, finding->wakings) {
            struct object_waits *waits = of_tally[profile_waking(profile, *id)->tally];
            if (waits)
                VEC_PUSH(waits->wakings, *id);
        }
    for (uint32_t id = 0; id < objects.count; id++) {
        struct object_waits *waits = intern_value(&objects, id);
        sum_stacks_and_holdings(profile, waits);
        waits->waiters = waiters_group(profile, &waits->tallies);
        waits->wakers = wakers_group(profile, &waits->wakings, false);
    }
    SUM_RANK(&objects, diagnosis->objects, compare_waits, profile);
}
