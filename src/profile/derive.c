#include "profile/derive.h"

#include <stdlib.h>

struct mapping_range {
    size_t start, end;
    bool known;
};

struct path_step {
    uint32_t node, frame;
};

struct deriver {
    const struct profile *from;
    struct profile *to;
    const struct derivation *how;
    frame_list before, after;     /* the stack at hand, in terms of `from` and of `to` */
    frame_list mapped;            /* what the frames of `from` have become, one after another */
    struct mapping_range *ranges; /* for each frame of `from`, its part of `mapped` */
    uint32_t *strings; /* for each string of `from`, its id in `to`; 0 until it is copied */
    VEC(struct path_step) path; /* the stack that was added last */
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
    incident.kind = copy_string(from, incident.kind, to);
    incident.source = copy_string(from, incident.source, to);
    incident.host = copy_string(from, incident.host, to);
    incident.executable = copy_string(from, incident.executable, to);
    return incident;
}

/* Turns a string of `from` into the same string in `to`, made safe to show. */
static void copy_clean(struct deriver *deriver, uint32_t *id)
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

/*
 * Adds the frames of `after` from `first` inwards, and returns the innermost node. A stack mostly
 * begins like the one before it, so the nodes of that part are reused without a lookup.
 */
static uint32_t add_stack(struct deriver *deriver, size_t first)
{
    uint32_t node = NO_NODE;
    for (size_t depth = 0; first + depth < deriver->after.count; depth++) {
        uint32_t frame = deriver->after.items[first + depth];
        if (depth >= deriver->path.count || deriver->path.items[depth].frame != frame) {
            deriver->path.count = depth;
            VEC_PUSH(deriver->path,
                     (struct path_step){profile_add_node(deriver->to, node, frame), frame});
        }
        node = deriver->path.items[depth].node;
    }
    return node;
}

static uint32_t copy_session(struct deriver *deriver, uint32_t id)
{
    if (id == NO_SESSION)
        return id;
    struct session session = *profile_session(deriver->from, id);
    copy_clean(deriver, &session.user);
    copy_clean(deriver, &session.database);
    copy_clean(deriver, &session.title);
    copy_clean(deriver, &session.event);
    copy_clean(deriver, &session.statement);
    copy_clean(deriver, &session.full_text);
    uint32_t copy = profile_add_session(deriver->to, &session);
    profile_note_age(deriver->to, copy, profile_age(deriver->from, id));
    return copy;
}

/* Copies the stack of a lock's holder or of a waker, which no filter drops. */
static uint32_t copy_related_stack(struct deriver *deriver, uint32_t node)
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
    copy_clean(deriver, &wait.object.name);
    copy_clean(deriver, &wait.holder.name);
    copy_clean(deriver, &wait.holder.syscall);
    copy_clean(deriver, &wait.holder.awaits.name);
    wait.holder.session = copy_session(deriver, wait.holder.session);
    wait.holder.node = copy_related_stack(deriver, wait.holder.node);
    return profile_add_wait(deriver->to, &wait);
}

uint32_t deriver_copy_tally(struct deriver *deriver, uint32_t id)
{
    const struct derivation *how = deriver->how;
    struct tally tally = *profile_tally(deriver->from, id);
    copy_clean(deriver, &tally.context.process);
    copy_clean(deriver, &tally.context.name);
    copy_clean(deriver, &tally.context.syscall);
    copy_clean(deriver, &tally.context.host);
    if (tally.context.wait)
        tally.context.wait = copy_wait(deriver, &tally, tally.context.wait);
    tally.context.session = copy_session(deriver, tally.context.session);
    if (how->verdicts) {
        const struct verdict *verdict = &how->verdicts[id];
        tally.context.activity = (uint8_t)verdict->activity;
        tally.context.is_expected = verdict->is_expected;
        tally.context.cause =
            verdict->cause ? profile_add_string(deriver->to, verdict->cause) : NO_STRING;
    } else {
        copy_clean(deriver, &tally.context.cause);
    }
    map_stack(deriver, tally.node);
    if (how->edit_stack && !how->edit_stack(how->arg, deriver->to, &tally.context, &deriver->after))
        return NO_TALLY;
    tally.node = add_stack(deriver, 0);
    return profile_add_tally(deriver->to, &tally);
}

static void copy_waker(struct deriver *deriver, struct waker *waker)
{
    copy_clean(deriver, &waker->name);
    waker->session = copy_session(deriver, waker->session);
    waker->node = copy_related_stack(deriver, waker->node);
}

void deriver_copy_waking(struct deriver *deriver, uint32_t id, uint32_t tally)
{
    struct waking waking = *profile_waking(deriver->from, id);
    waking.tally = tally;
    waking.tick = deriver->to->has_timeline ? (uint32_t)deriver->to->ticks.count + waking.tick : 0;
    copy_waker(deriver, &waking.waker);
    copy_waker(deriver, &waking.start);
    profile_add_waking(deriver->to, &waking, profile_waking_sum(deriver->from, id));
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

struct deriver *deriver_create(struct profile *to, const struct profile *from,
                               const struct derivation *how)
{
    struct deriver *deriver = xmalloc(sizeof(*deriver));
    *deriver = (struct deriver){.from = from,
                                .to = to,
                                .how = how,
                                .ranges = xcalloc(from->frames.count, sizeof(*deriver->ranges)),
                                .strings = xcalloc(from->strings.count, sizeof(*deriver->strings))};
    return deriver;
}

void deriver_destroy(struct deriver *deriver)
{
    free(deriver->mapped.items);
    free(deriver->before.items);
    free(deriver->after.items);
    free(deriver->path.items);
    free(deriver->ranges);
    free(deriver->strings);
    free(deriver);
}

void profile_absorb(struct profile *to, const struct profile *from, const struct derivation *how)
{
    AUTO_FREE uint32_t *tallies = xcalloc(from->tallies.count, sizeof(*tallies));
    struct deriver *deriver = deriver_create(to, from, how);
    for (uint32_t id = 0; id < from->tallies.count; id++) {
        tallies[id] = profile_count(from, id) ? deriver_copy_tally(deriver, id) : NO_TALLY;
        if (tallies[id] != NO_TALLY)
            profile_add_count(to, tallies[id], profile_full_count(from, id), from->batching.stride);
    }
    for (uint32_t id = 0; id < from->wakings.count; id++)
        if (tallies[profile_waking(from, id)->tally] != NO_TALLY)
            deriver_copy_waking(deriver, id, tallies[profile_waking(from, id)->tally]);
    copy_history(from, tallies, to);
    deriver_destroy(deriver);
}

struct profile *profile_derive(const struct profile *from, const struct derivation *how)
{
    struct profile *to = profile_create(from->has_timeline);
    profile_absorb(to, from, how);
    return to;
}
