#include "wait/postgres_blockers.h"

#include <stdlib.h>

struct waiter {
    struct sample *sample;
    const struct server *server;
    struct awaited_lock lock;
};
typedef VEC(struct waiter) waiter_list;

/* Those who wait for one lock in one mode have the same holders. */
struct queue_holders {
    bool is_known, ids_are_pmps;
    struct lock_holder_ids ids;
    uint32_t wait; /* of all but those that are holders themselves; 0 until it is made */
};

/* In a container, only a session tells the id that the server knows a process by. */
static const struct sample *find_backend(const struct server_round *round, pid_t id,
                                         bool ids_are_pmps)
{
    for (const struct sample *sample = round->samples; sample < round->samples + round->count;
         sample++)
        if (ids_are_pmps
                ? sample->context.pid == id
                : profile_session(round->dictionary, sample->context.session)->connection ==
                      (uint64_t)id)
            return sample;
    return NULL;
}

static struct holder describe(const struct server_round *round, pid_t id, bool ids_are_pmps)
{
    struct profile *dictionary = round->dictionary;
    const struct sample *sample = id ? find_backend(round, id, ids_are_pmps) : NULL;
    if (sample)
        return holder_of_sample(dictionary, sample, HOLDER_KNOWN);
    struct session prepared = {
        .user = id ? NO_STRING : profile_add_string(dictionary, "a prepared transaction"),
        .flags = SESSION_IS_PROCESS};
    return (struct holder){.tid = id,
                           .name = NO_STRING,
                           .session = profile_add_session(dictionary, &prepared),
                           .node = NO_NODE};
}

static uint32_t make_wait(const struct server_round *round, const waiter_list *waiters,
                          const struct waiter *waiter, const struct lock_holder_ids *ids,
                          bool ids_are_pmps)
{
    AUTO_FREE blocker_list blockers = {0};
    const struct sample *own = waiter->sample;
    for (size_t i = 0; i < MIN(ids->others.count, 4UL * MOST_HOLDERS); i++) {
        struct holder holder = describe(round, ids->others.items[i], ids_are_pmps);
        if (holder.tid != own->context.tid)
            VEC_PUSH(blockers, (struct blocker){
                                   holder, -profile_age(round->dictionary, holder.session).length});
    }
    /* A lock that could be granted is not, if somebody before it in the queue would be kept out. */
    bool could_be_granted = !blockers.count;
    VEC_FOR (other, *waiters)
        if (could_be_granted && other->lock.mode != waiter->lock.mode &&
            other->lock.address == waiter->lock.address &&
            postgres_modes_conflict(waiter->lock.mode, other->lock.mode))
            VEC_PUSH(blockers,
                     (struct blocker){
                         holder_of_sample(round->dictionary, other->sample, HOLDER_AHEAD),
                         -profile_age(round->dictionary, other->sample->context.session).length});
    return blockers_make_wait(round->dictionary, *sample_object(round->dictionary, own), &blockers);
}

static void list_waiters(const struct server_round *round, waiter_list *waiters)
{
    for (struct sample *sample = round->samples; sample < round->samples + round->count; sample++) {
        const struct object *object = sample_object(round->dictionary, sample);
        if (object->kind != WAIT_SERVER_LOCK)
            continue;
        struct waiter waiter = {
            sample, &round->capturer->ops->process(round->capturer, sample->context.pid)->server,
            .lock.mode = 0};
        if (server_kind(waiter.server) == SERVER_POSTGRES &&
            postgres_awaited_lock(&waiter.server->layout->postgres, waiter.server->program,
                                  &waiter.lock) &&
            waiter.lock.address == object->address)
            VEC_PUSH(*waiters, waiter);
    }
}

void postgres_blockers_fill_in(const struct server_round *round)
{
    AUTO_FREE waiter_list waiters = {0};
    list_waiters(round, &waiters);
    CLEANUP(intern_deinit) struct intern queues;
    intern_init(&queues, sizeof(struct queue_holders));
    VEC_FOR (waiter, waiters) {
        bool added;
        struct queue_holders *queue =
            intern_slot(&queues, (uint64_t[]){waiter->lock.address, waiter->lock.mode},
                        2 * sizeof(uint64_t), &added);
        if (added) {
            queue->is_known =
                postgres_find_holders(&waiter->server->layout->postgres, waiter->server->program,
                                      &waiter->lock, &queue->ids);
            queue->ids_are_pmps = queue->ids.own == waiter->sample->context.pid;
        }
        if (!queue->is_known)
            continue;
        struct context *context = &waiter->sample->context;
        pid_t id = queue->ids_are_pmps
                       ? context->pid
                       : (pid_t)profile_session(round->dictionary, context->session)->connection;
        bool is_holder = pid_list_has(&queue->ids.others, id);
        context->wait = queue->wait && !is_holder
                            ? queue->wait
                            : make_wait(round, &waiters, waiter, &queue->ids, queue->ids_are_pmps);
        if (!is_holder)
            queue->wait = context->wait;
    }
    for (uint32_t id = 0; id < queues.count; id++)
        free(((struct queue_holders *)intern_value(&queues, id))->ids.others.items);
}
