#include "profile/coarsen_waits.h"

#include "profile/derive.h"

/*
 * Pipes and sockets that are read from one stack keep their names up to this number. A few are
 * likely a program's own channels; more are likely its clients' connections.
 */
enum { MOST_CHANNELS = 16 };

struct object_counts {
    const struct batching *batching;
    struct intern waiters;  /* from a struct lock_id to the struct count of its waiters */
    struct intern channels; /* each distinct node and name */
    struct intern places;   /* from a node to its number of channels */
};

static bool is_nameless_futex(const struct object *object)
{
    return object->kind >= WAIT_CONDITION && object->kind <= WAIT_FUTEX && !object->name;
}

static bool is_idle_input(const struct context *context, const struct object *object)
{
    return context->state != STATE_DISK &&
           (object->kind == WAIT_READ || object->kind == WAIT_ACCEPT);
}

static struct count *waiters_of(struct object_counts *counts, const struct object *object)
{
    return intern_slot(&counts->waiters, &(struct lock_id){object->address, (uint64_t)object->pid},
                       sizeof(struct lock_id), NULL);
}

/* More samples than rounds in some batch prove that two threads waited there at once. */
static bool is_shared(struct object_counts *counts, const struct object *object)
{
    const struct count *waiters = waiters_of(counts, object);
    for (size_t i = 0; i < BATCHES; i++)
        if (waiters->batches[i] > counts->batching->rounds[i])
            return true;
    return false;
}

static void count_objects(struct object_counts *counts, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        const struct object *object = &profile_wait(profile, tally->context.wait)->object;
        bool added = false;
        if (is_nameless_futex(object))
            count_add(waiters_of(counts, object), profile_full_count(profile, id));
        else if (is_idle_input(&tally->context, object))
            intern_slot(&counts->channels, (uint32_t[]){tally->node, object->name},
                        2 * sizeof(uint32_t), &added);
        if (added)
            ++*(uint32_t *)intern_slot(&counts->places, &tally->node, sizeof(tally->node), NULL);
    }
}

static void edit_wait(void *arg, const struct tally *tally, struct wait *wait)
{
    struct object_counts *counts = arg;
    struct object *object = &wait->object;
    if ((is_nameless_futex(object) && !is_shared(counts, object)) ||
        (is_idle_input(&tally->context, object) &&
         *(uint32_t *)intern_slot(&counts->places, &tally->node, sizeof(tally->node), NULL) >
             MOST_CHANNELS))
        *object = (struct object){.kind = object->kind};
}

struct profile *coarsen_waits(const struct profile *profile)
{
    struct object_counts counts = {.batching = &profile->batching};
    intern_init(&counts.waiters, sizeof(struct count));
    intern_init(&counts.places, sizeof(uint32_t));
    count_objects(&counts, profile);
    struct profile *coarse =
        profile_derive(profile, &(struct derivation){.edit_wait = edit_wait, .arg = &counts});
    intern_deinit(&counts.waiters);
    intern_deinit(&counts.channels);
    intern_deinit(&counts.places);
    return coarse;
}
