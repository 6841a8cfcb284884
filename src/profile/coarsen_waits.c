#include "profile/coarsen_waits.h"

#include "profile/derive.h"

/* Up to this many pipes and sockets that are read from one place keep their names. */
enum { MOST_CHANNELS = 16 };

struct census {
    const struct batching *batching;
    struct intern crowds;   /* from a struct lock_id to the struct count of its waiters */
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

static struct count *crowd_at(struct census *census, const struct object *object)
{
    return intern_slot(&census->crowds, &(struct lock_id){object->address, (uint64_t)object->pid},
                       sizeof(struct lock_id), NULL);
}

static bool is_shared(struct census *census, const struct object *object)
{
    const struct count *crowd = crowd_at(census, object);
    for (size_t i = 0; i < BATCHES; i++)
        if (crowd->batches[i] > census->batching->rounds[i])
            return true;
    return false;
}

static void take_census(struct census *census, const struct profile *profile)
{
    for (uint32_t id = 0; id < profile->tallies.count; id++) {
        const struct tally *tally = profile_tally(profile, id);
        const struct object *object = &profile_wait(profile, tally->context.wait)->object;
        bool added = false;
        if (is_nameless_futex(object))
            count_add(crowd_at(census, object), profile_full_count(profile, id));
        else if (is_idle_input(&tally->context, object))
            intern_slot(&census->channels, (uint32_t[]){tally->node, object->name},
                        2 * sizeof(uint32_t), &added);
        if (added)
            ++*(uint32_t *)intern_slot(&census->places, &tally->node, sizeof(tally->node), NULL);
    }
}

static void edit_wait(void *arg, const struct tally *tally, struct wait *wait)
{
    struct census *census = arg;
    struct object *object = &wait->object;
    if ((is_nameless_futex(object) && !is_shared(census, object)) ||
        (is_idle_input(&tally->context, object) &&
         *(uint32_t *)intern_slot(&census->places, &tally->node, sizeof(tally->node), NULL) >
             MOST_CHANNELS))
        *object = (struct object){.kind = object->kind};
}

struct profile *coarsen_waits(const struct profile *profile)
{
    struct census census = {.batching = &profile->batching};
    intern_init(&census.crowds, sizeof(struct count));
    intern_init(&census.places, sizeof(uint32_t));
    take_census(&census, profile);
    struct profile *coarse =
        profile_derive(profile, &(struct derivation){.edit_wait = edit_wait, .arg = &census});
    intern_deinit(&census.crowds);
    intern_deinit(&census.channels);
    intern_deinit(&census.places);
    return coarse;
}
