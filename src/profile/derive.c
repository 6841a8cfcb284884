#include "profile/derive.h"

#include <stdlib.h>

/* Where in `mapped` a frame's replacements are. */
struct mapping_range {
    size_t start, end;
    bool known;
};

struct deriver {
    const struct profile *from;
    struct profile *to;
    const struct derivation *how;
    frame_list mapped, before, after;
    struct mapping_range *ranges;
    uint32_t *strings;     /* those that have been copied */
    VEC(struct node) path; /* the last stack added: each frame, with its own node as `parent` */
};

static uint32_t copy_string(const struct profile *from, uint32_t id, struct profile *to)
{
    return id ? profile_add_string(to, profile_string(from, id)) : NO_STRING;
}

struct frame derive_frame_value(const struct profile *from, struct frame frame, struct profile *to)
{
    uint32_t *strings[] = {&frame.name, &frame.file, &frame.module, &frame.build_id};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = copy_string(from, *strings[i], to);
    return frame;
}

uint32_t derive_frame(const struct profile *from, uint32_t id, struct profile *to)
{
    struct frame frame = derive_frame_value(from, *profile_frame(from, id), to);
    return profile_add_frame(to, &frame);
}

struct run derive_run(const struct profile *from, struct run run, struct profile *to)
{
    uint32_t *strings[] = {&run.host, &run.executable, &run.build_id, &run.label, &run.settings};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = copy_string(from, *strings[i], to);
    return run;
}

struct incident derive_incident(const struct profile *from, struct incident incident,
                                struct profile *to)
{
    incident.reason = copy_string(from, incident.reason, to);
    incident.output = copy_string(from, incident.output, to);
    return incident;
}

static void clean(struct deriver *deriver, uint32_t *id)
{
    if (*id && !deriver->strings[*id])
        deriver->strings[*id] = profile_add_clean(deriver->to, profile_string(deriver->from, *id));
    *id = deriver->strings[*id];
}

/* Leaves the node's stack, in terms of the new profile, in `after`. */
static void map_stack(struct deriver *deriver, uint32_t node)
{
    const struct derivation *how = deriver->how;
    profile_stack(deriver->from, node, &deriver->before);
    deriver->after.count = 0;
    VEC_FOR (frame, deriver->before) {
        struct mapping_range *range = &deriver->ranges[*frame];
        if (!range->known) {
            size_t start = deriver->mapped.count;
            if (how->map_frame)
                how->map_frame(how->arg, deriver->from, *frame, deriver->to, &deriver->mapped);
            else
                VEC_PUSH(deriver->mapped, derive_frame(deriver->from, *frame, deriver->to));
            *range = (struct mapping_range){start, deriver->mapped.count, true};
        }
        for (size_t i = range->start; i < range->end && i < deriver->mapped.count; i++)
            VEC_PUSH(deriver->after, deriver->mapped.items[i]);
    }
    if (how->thin_stack)
        how->thin_stack(how->arg, deriver->to, &deriver->after);
}

/* Adds `after`, from its frame `first` inwards. Neighbouring stacks mostly share their start. */
static uint32_t add_stack(struct deriver *deriver, size_t first)
{
    uint32_t node = NO_NODE;
    for (size_t depth = 0; first + depth < deriver->after.count; depth++) {
        uint32_t frame = deriver->after.items[first + depth];
        if (depth >= deriver->path.count || deriver->path.items[depth].frame != frame) {
            deriver->path.count = depth;
            VEC_PUSH(deriver->path,
                     (struct node){profile_add_node(deriver->to, node, frame), frame});
        }
        node = deriver->path.items[depth].parent;
    }
    return node;
}

static uint32_t copy_session(struct deriver *deriver, uint32_t id)
{
    if (id == NO_SESSION)
        return id;
    struct session session = *profile_session(deriver->from, id);
    clean(deriver, &session.user);
    clean(deriver, &session.title);
    clean(deriver, &session.statement);
    clean(deriver, &session.full_text);
    uint32_t copy = profile_add_session(deriver->to, &session);
    profile_note_age(deriver->to, copy, profile_age(deriver->from, id));
    return copy;
}

/* The stack of a holder or a waker. */
static uint32_t copy_others_stack(struct deriver *deriver, uint32_t node)
{
    map_stack(deriver, node);
    size_t depth = deriver->how->holder_depth, count = deriver->after.count;
    return add_stack(deriver, depth && count > depth ? count - depth : 0);
}

static uint32_t copy_wait(struct deriver *deriver, const struct tally *tally, uint32_t id)
{
    struct wait wait = *profile_wait(deriver->from, id);
    if (deriver->how->edit_wait)
        deriver->how->edit_wait(deriver->how->arg, tally, &wait);
    if (wait.more)
        wait.more = copy_wait(deriver, tally, wait.more);
    clean(deriver, &wait.object.name);
    clean(deriver, &wait.holder.name);
    clean(deriver, &wait.holder.syscall);
    clean(deriver, &wait.holder.awaits.name);
    wait.holder.session = copy_session(deriver, wait.holder.session);
    wait.holder.node = copy_others_stack(deriver, wait.holder.node);
    return profile_add_wait(deriver->to, &wait);
}

static uint32_t copy_tally(struct deriver *deriver, uint32_t id)
{
    const struct derivation *how = deriver->how;
    struct tally tally = *profile_tally(deriver->from, id);
    clean(deriver, &tally.context.process);
    clean(deriver, &tally.context.name);
    clean(deriver, &tally.context.syscall);
    clean(deriver, &tally.context.host);
    if (tally.context.wait)
        tally.context.wait = copy_wait(deriver, &tally, tally.context.wait);
    tally.context.session = copy_session(deriver, tally.context.session);
    if (how->verdicts) {
        const struct verdict *verdict = &how->verdicts[id];
        tally.context.activity = (uint16_t)verdict->activity;
        tally.context.cause =
            verdict->cause ? profile_add_string(deriver->to, verdict->cause) : NO_STRING;
    } else {
        clean(deriver, &tally.context.cause);
    }
    map_stack(deriver, tally.node);
    if (how->edit_stack && !how->edit_stack(how->arg, deriver->to, &tally.context, &deriver->after))
        return NO_TALLY;
    tally.node = add_stack(deriver, 0);
    uint32_t copy = profile_add_tally(deriver->to, &tally);
    profile_add_count(deriver->to, copy, profile_full_count(deriver->from, id),
                      deriver->from->batching.stride);
    return copy;
}

static void copy_waker(struct deriver *deriver, struct waker *waker)
{
    clean(deriver, &waker->name);
    waker->session = copy_session(deriver, waker->session);
    waker->node = copy_others_stack(deriver, waker->node);
}

static void copy_wakings(struct deriver *deriver, const uint32_t *tallies)
{
    for (uint32_t id = 0; id < deriver->from->wakings.count; id++) {
        struct waking waking = *profile_waking(deriver->from, id);
        waking.tally = tallies[waking.tally];
        if (waking.tally == NO_TALLY)
            continue;
        waking.tick =
            deriver->to->has_timeline ? (uint32_t)deriver->to->ticks.count + waking.tick : 0;
        copy_waker(deriver, &waking.waker);
        copy_waker(deriver, &waking.start);
        profile_add_waking(deriver->to, &waking, profile_waking_sum(deriver->from, id));
    }
}

static void copy_history(const struct profile *from, const uint32_t *tallies, struct profile *to)
{
    for (uint32_t id = 0; id < from->queues.count; id++)
        queue_append(
            intern_slot(&to->queues, intern_key(&from->queues, id), sizeof(struct lock_id), NULL),
            to->rounds, intern_value(&from->queues, id));
    for (uint32_t id = 0; id < from->usages.count; id++)
        profile_add_usage(to, *(const struct thread_id *)intern_key(&from->usages, id),
                          intern_value(&from->usages, id));
    if (to->has_timeline) {
        VEC_FOR (moment, from->timeline)
            if (tallies[moment->tally] != NO_TALLY)
                VEC_PUSH(to->timeline,
                         (struct moment){(uint32_t)to->ticks.count + moment->tick,
                                         tallies[moment->tally], moment->count, moment->cpu});
        VEC_FOR (tick, from->ticks)
            VEC_PUSH(to->ticks,
                     (struct tick){tick->time, tick->rounds, (uint32_t)to->runs.count + tick->run});
    }
    VEC_FOR (incident, from->incidents) {
        struct incident copy = derive_incident(from, *incident, to);
        copy.run += (uint32_t)to->runs.count;
        copy.last_run += (uint32_t)to->runs.count;
        VEC_PUSH(to->incidents, copy);
    }
    VEC_FOR (load, from->host_loads)
        VEC_PUSH(to->host_loads,
                 (struct host_load){load->time, copy_string(from, load->host, to), load->threads});
    VEC_FOR (run, from->runs)
        VEC_PUSH(to->runs, derive_run(from, *run, to));
    profile_add_rounds(to, &from->batching);
}

void profile_absorb(struct profile *to, const struct profile *from, const struct derivation *how)
{
    AUTO_FREE struct mapping_range *ranges = xcalloc(from->frames.count, sizeof(*ranges));
    AUTO_FREE uint32_t *strings = xcalloc(from->strings.count, sizeof(*strings));
    AUTO_FREE uint32_t *tallies = xcalloc(from->tallies.count, sizeof(*tallies));
    struct deriver deriver = {
        .from = from, .to = to, .how = how, .ranges = ranges, .strings = strings};
    for (uint32_t id = 0; id < from->tallies.count; id++)
        tallies[id] = profile_count(from, id) ? copy_tally(&deriver, id) : NO_TALLY;
    copy_wakings(&deriver, tallies);
    copy_history(from, tallies, to);
    free(deriver.mapped.items);
    free(deriver.before.items);
    free(deriver.after.items);
    free(deriver.path.items);
}

struct profile *profile_derive(const struct profile *from, const struct derivation *how)
{
    struct profile *to = profile_create(from->has_timeline);
    profile_absorb(to, from, how);
    return to;
}
