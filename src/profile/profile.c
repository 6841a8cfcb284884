#include "profile/profile.h"

#include <stdlib.h>
#include <string.h>

const char *const state_names[STATE_COUNT] = {"unknown", "running", "sleeping", "disk", "stopped"};
const char *const activity_names[ACTIVITY_COUNT] = {
    "unknown", "cpu", "queued", "running", "lock", "disk", "network", "wait", "idle"};

struct profile *profile_create(bool with_timeline)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    node_table_init(&profile->nodes);
    intern_init(&profile->tallies, sizeof(struct count));
    intern_init(&profile->sessions, sizeof(struct age));
    intern_init(&profile->queues, sizeof(struct queue));
    intern_init(&profile->usages, sizeof(struct usage));
    intern_init(&profile->wakings, sizeof(struct waking_sum));
    profile->batching = batching_of(0);
    profile->has_timeline = with_timeline;
    profile_add_string(profile, "");
    profile_add_wait(profile, &(struct wait){.holder.node = NO_NODE});
    profile_add_session(profile, &(struct session){0});
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (!profile)
        return;
    intern_deinit(&profile->strings);
    intern_deinit(&profile->frames);
    node_table_deinit(&profile->nodes);
    intern_deinit(&profile->tallies);
    intern_deinit(&profile->waits);
    intern_deinit(&profile->sessions);
    intern_deinit(&profile->queues);
    intern_deinit(&profile->usages);
    intern_deinit(&profile->wakings);
    free(profile->runs.items);
    free(profile->incidents.items);
    free(profile->host_loads.items);
    free(profile->ticks.items);
    free(profile->timeline.items);
    free(profile);
}

void profile_release(struct profile **profile)
{
    profile_destroy(*profile);
    *profile = NULL;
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
    return node_table_add(&profile->nodes, (struct node){parent, frame});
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

uint32_t profile_add_wait(struct profile *profile, const struct wait *wait)
{
    return intern_add(&profile->waits, wait, sizeof(*wait));
}

uint32_t profile_add_session(struct profile *profile, const struct session *session)
{
    return intern_add(&profile->sessions, session, sizeof(*session));
}

void profile_note_age(struct profile *profile, uint32_t session, struct age age)
{
    struct age *longest = intern_value(&profile->sessions, session);
    if (age.length > longest->length)
        *longest = age;
}

uint32_t profile_add_clean(struct profile *profile, const char *string)
{
    AUTO_FREE struct text clean = {0};
    text_add_clean(&clean, string);
    return profile_add_string(profile, clean.data);
}

static struct count *count_of(const struct profile *profile, uint32_t tally)
{
    return intern_value(&profile->tallies, tally);
}

/*
 * Returns the batch of the round that comes `ahead` rounds after the current one. If that round
 * lies past the last batch, the batches of every count are first made longer.
 */
static size_t batch_of(struct profile *profile, uint64_t ahead)
{
    struct batching *batching = &profile->batching;
    for (; profile->rounds + ahead >= BATCHES * batching->stride; batching->stride *= 2) {
        batches_fold(batching->rounds);
        for (uint32_t id = 0; id < profile->tallies.count; id++)
            batches_fold(count_of(profile, id)->batches);
    }
    return (profile->rounds + ahead) >> __builtin_ctzll(batching->stride);
}

void profile_add_moment(struct profile *profile, uint32_t tally, uint64_t count, unsigned cpu)
{
    if (profile->has_timeline)
        VEC_PUSH(profile->timeline,
                 (struct moment){(uint32_t)profile->ticks.count, tally, count, cpu});
}

static void add_now(struct profile *profile, uint32_t tally, uint64_t count, uint64_t streak,
                    unsigned cpu)
{
    size_t batch = batch_of(profile, 0);
    struct count *sum = count_of(profile, tally);
    sum->samples += count;
    sum->persistence += 2 * (streak - 1); /* the step from (n - 1)² - (n - 1) to n² - n */
    sum->batches[batch] += (uint32_t)count;
    profile->samples += count;
    profile_add_moment(profile, tally, count, cpu);
}

void profile_add_samples(struct profile *profile, uint32_t tally, uint64_t count)
{
    add_now(profile, tally, count, 1, CPU_UNKNOWN);
}

void profile_add_sample(struct profile *profile, uint32_t tally, uint64_t streak, unsigned cpu)
{
    add_now(profile, tally, 1, streak, cpu);
}

void profile_end_round(struct profile *profile, int64_t time)
{
    profile_add_rounds(profile, &(struct batching){.stride = 1, .rounds = {1}});
    profile_end_tick(profile, time, 1);
}

void profile_add_count(struct profile *profile, uint32_t tally, const struct count *count,
                       uint64_t stride)
{
    struct count *sum = count_of(profile, tally);
    sum->samples += count->samples;
    sum->persistence += count->persistence;
    profile->samples += count->samples;
    for (size_t i = 0; i < BATCHES; i++)
        if (count->batches[i]) {
            size_t batch = batch_of(profile, i * stride);
            sum->batches[batch] += count->batches[i];
        }
}

void profile_add_rounds(struct profile *profile, const struct batching *rounds)
{
    uint64_t all = 0;
    for (size_t i = 0; i < BATCHES; i++)
        if (rounds->rounds[i]) {
            size_t batch = batch_of(profile, i * rounds->stride);
            profile->batching.rounds[batch] += rounds->rounds[i];
            all += rounds->rounds[i];
        }
    profile->rounds += all;
}

void profile_end_tick(struct profile *profile, int64_t time, uint64_t rounds)
{
    if (profile->has_timeline)
        VEC_PUSH(profile->ticks,
                 (struct tick){time, (uint32_t)rounds, (uint32_t)profile->runs.count});
}

void profile_add_usage(struct profile *profile, struct thread_id thread, const struct usage *usage)
{
    struct usage *sum = intern_slot(&profile->usages, &thread, sizeof(thread), NULL);
    sum->watched += usage->watched;
    sum->on_cpu += usage->on_cpu;
    sum->queued += usage->queued;
    sum->slices += usage->slices;
    /* Delays that were measured one by one do not add up with means, and are the better figure. */
    if (usage->has_single_delays && !sum->has_single_delays) {
        memset(sum->delays, 0, sizeof(sum->delays));
        sum->has_single_delays = true;
    }
    if (usage->has_single_delays == sum->has_single_delays)
        delays_add(sum->delays, usage->delays);
}

void profile_add_waking(struct profile *profile, const struct waking *waking,
                        const struct waking_sum *sum)
{
    waking_sum_add(intern_slot(&profile->wakings, waking, sizeof(*waking), NULL), sum);
}

void profile_clear(struct profile *profile)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        *count_of(profile, id) = (struct count){0};
    for (uint32_t id = 0; id < profile->sessions.count; id++)
        *(struct age *)intern_value(&profile->sessions, id) = (struct age){0};
    intern_deinit(&profile->queues);
    intern_deinit(&profile->usages);
    intern_deinit(&profile->wakings);
    profile->samples = profile->rounds = 0;
    profile->batching = batching_of(0);
    profile->runs.count = profile->incidents.count = profile->ticks.count =
        profile->timeline.count = profile->host_loads.count = 0;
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

const struct tally *profile_tally(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->tallies, id);
}

uint64_t profile_count(const struct profile *profile, uint32_t tally)
{
    return count_of(profile, tally)->samples;
}

const struct count *profile_full_count(const struct profile *profile, uint32_t tally)
{
    return count_of(profile, tally);
}

const struct wait *profile_wait(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->waits, id);
}

const struct session *profile_session(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->sessions, id);
}

struct age profile_age(const struct profile *profile, uint32_t session)
{
    return *(const struct age *)intern_value(&profile->sessions, session);
}

const struct waking *profile_waking(const struct profile *profile, uint32_t id)
{
    return intern_key(&profile->wakings, id);
}

const struct waking_sum *profile_waking_sum(const struct profile *profile, uint32_t id)
{
    return intern_value(&profile->wakings, id);
}

size_t profile_run_count(const struct profile *profile)
{
    size_t count = 0;
    VEC_FOR (run, profile->runs)
        count += run_count_of(run);
    return count;
}

uint32_t profile_only_host(const struct profile *profile)
{
    VEC_FOR (run, profile->runs)
        if (run->host != profile->runs.items[0].host)
            return NO_STRING;
    return profile->runs.count ? profile->runs.items[0].host : NO_STRING;
}

unsigned profile_lacks(const struct profile *profile)
{
    unsigned lacks = 0;
    VEC_FOR (run, profile->runs)
        lacks |= (unsigned)run->lacks;
    return lacks;
}

uint64_t *profile_self_counts(const struct profile *profile)
{
    uint64_t *counts = xcalloc(profile->nodes.count, sizeof(*counts));
    for (uint32_t id = 0; id < profile->tallies.count; id++)
        if (profile_tally(profile, id)->node != NO_NODE)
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

int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->tick != b->tick ? COMPARE(a->tick, b->tick) : COMPARE(a->tally, b->tally);
}

void frames_reverse(uint32_t *frames, size_t count)
{
    for (size_t low = 0; low + 1 < count; low++, count--) {
        uint32_t frame = frames[low];
        frames[low] = frames[count - 1];
        frames[count - 1] = frame;
    }
}
