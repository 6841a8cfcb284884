#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

const char *const state_names[STATE_COUNT] = {"unknown", "running", "sleeping", "disk", "stopped"};

struct profile *profile_create(bool with_timeline)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    intern_init(&profile->tallies, sizeof(uint64_t));
    profile->has_timeline = with_timeline;
    profile_add_string(profile, "");
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    intern_deinit(&profile->strings);
    intern_deinit(&profile->frames);
    intern_deinit(&profile->nodes);
    intern_deinit(&profile->tallies);
    free(profile->timeline.items);
    free(profile);
}

uint32_t profile_add_string(struct profile *profile, const char *string)
{
    return intern_add(&profile->strings, string, strlen(string));
}

uint32_t profile_add_frame(struct profile *profile, const struct frame *frame)
{
    return intern_add(&profile->frames, frame, sizeof(*frame));
}

uint32_t profile_add_label(struct profile *profile, const char *label)
{
    struct frame frame = {.name = profile_add_string(profile, label), .flags = FRAME_LABEL};
    return profile_add_frame(profile, &frame);
}

uint32_t profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame)
{
    struct node node = {parent, frame};
    return intern_add(&profile->nodes, &node, sizeof(node));
}

uint32_t profile_add_stack(struct profile *profile, const frame_list *stack)
{
    uint32_t node = NO_NODE;
    VEC_FOR (frame, *stack)
        node = profile_add_node(profile, node, *frame);
    return node;
}

uint32_t profile_add_tally(struct profile *profile, const struct tally *tally)
{
    return intern_add(&profile->tallies, tally, sizeof(*tally));
}

static void add_count(struct profile *profile, uint32_t tally, uint64_t count)
{
    *(uint64_t *)intern_value(&profile->tallies, tally) += count;
    profile->samples += count;
}

void profile_add_samples(struct profile *profile, uint32_t tally, uint64_t count)
{
    add_count(profile, tally, count);
    if (profile->has_timeline)
        VEC_PUSH(profile->timeline, (struct moment){(uint32_t)profile->rounds, tally});
}

const char *profile_string(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->strings, id);
}

const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->frames, id);
}

const char *profile_frame_name(const struct profile *profile, uint32_t id)
{
    return profile_string(profile, profile_frame(profile, id)->name);
}

void profile_describe_frame(const struct profile *profile, uint32_t id, struct text *text)
{
    const struct frame *frame = profile_frame(profile, id);
    text_add(text, profile_string(profile, frame->name));
    if (frame->file)
        text_printf(text, "(%s:%u)", basename(profile_string(profile, frame->file)), frame->line);
}

int profile_compare_frames(const struct profile *profile, uint32_t a, uint32_t b)
{
    const struct frame *left = profile_frame(profile, a), *right = profile_frame(profile, b);
    int order = strcmp(profile_string(profile, left->name), profile_string(profile, right->name));
    if (!order)
        order = strcmp(profile_string(profile, left->file), profile_string(profile, right->file));
    return order ? order : COMPARE(left->line, right->line);
}

const struct node *profile_node(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->nodes, id);
}

const struct tally *profile_tally(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->tallies, id);
}

uint64_t profile_count(const struct profile *profile, uint32_t tally)
{
    return *(const uint64_t *)intern_value(&profile->tallies, tally);
}

uint64_t *profile_self_counts(const struct profile *profile)
{
    uint64_t *counts = xcalloc(profile->nodes.count, sizeof(*counts));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        counts[profile_tally(profile, id)->node] += profile_count(profile, id);
    return counts;
}

void profile_stack(const struct profile *profile, uint32_t node, frame_list *stack)
{
    stack->count = 0;
    for (; node != NO_NODE; node = profile_node(profile, node)->parent)
        VEC_PUSH(*stack, profile_node(profile, node)->frame);
    frames_reverse(stack->items, stack->count);
}

void frames_reverse(uint32_t *frames, size_t count)
{
    for (size_t low = 0; low + 1 < count; low++, count--) {
        uint32_t frame = frames[low];
        frames[low] = frames[count - 1];
        frames[count - 1] = frame;
    }
}

/* Names that a process chose are cleaned on the way, as nothing needs them raw after this. */
static uint32_t copy_clean(const struct profile *from, uint32_t id, struct profile *to)
{
    AUTO_FREE struct text clean = {0};
    text_add_clean(&clean, profile_string(from, id));
    return profile_add_string(to, clean.data);
}

static struct context copy_context(const struct profile *from, struct context context,
                                   struct profile *to)
{
    context.process = copy_clean(from, context.process, to);
    context.name = copy_clean(from, context.name, to);
    context.syscall = profile_add_string(to, profile_string(from, context.syscall));
    return context;
}

struct profile *profile_derive(const struct profile *from, const struct derivation *how)
{
    struct profile *to = profile_create(from->has_timeline);
    to->rounds = from->rounds;

    /* Frame i became mapped.items[starts[i]] up to, but without, mapped.items[starts[i + 1]]. */
    AUTO_FREE frame_list mapped = {0};
    AUTO_FREE size_t *starts = xcalloc(from->frames.count + 1UL, sizeof(*starts));
    for (uint32_t id = 0; id < from->frames.count; id++) {
        how->map_frame(how->arg, from, id, to, &mapped);
        starts[id + 1] = mapped.count;
    }

    AUTO_FREE uint32_t *tallies = xcalloc(from->tallies.count, sizeof(*tallies));
    AUTO_FREE frame_list before = {0}, after = {0};
    for (uint32_t id = 0; id < from->tallies.count; id++) {
        const struct tally *old = profile_tally(from, id);
        profile_stack(from, old->node, &before);
        after.count = 0;
        VEC_FOR (frame, before)
            for (size_t i = starts[*frame]; i < starts[*frame + 1] && i < mapped.count; i++)
                VEC_PUSH(after, mapped.items[i]);

        struct tally tally = {.context = copy_context(from, old->context, to)};
        tallies[id] = NO_TALLY;
        if (how->edit_stack && !how->edit_stack(how->arg, to, &tally.context, &after))
            continue;
        tally.node = profile_add_stack(to, &after);
        tallies[id] = profile_add_tally(to, &tally);
        add_count(to, tallies[id], profile_count(from, id));
    }

    VEC_FOR (moment, from->timeline)
        if (tallies[moment->tally] != NO_TALLY)
            VEC_PUSH(to->timeline, (struct moment){moment->round, tallies[moment->tally]});
    return to;
}
