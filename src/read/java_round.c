#include "read/java_round.h"

#include <stdlib.h>

/* A longer circle of waits is not looked for. */
enum { LONGEST_CIRCLE = 64 };

void java_round_note_lock(struct java_round *round, uint64_t address)
{
    if (!round->owners.count)
        intern_init(&round->owners, sizeof(size_t));
    *(size_t *)intern_slot(&round->owners, &address, sizeof(address), NULL) =
        round->threads.count + 1;
}

static const struct java_thread *holder_for(const struct java_round *round,
                                            const struct java_thread *waiter)
{
    const struct intern *table = waiter->holder ? &round->places : &round->owners;
    uint64_t key = waiter->holder ? waiter->holder : waiter->awaits.address;
    uint32_t id =
        waiter->awaits.kind == WAIT_LOCK ? intern_find(table, &key, sizeof(key)) : INTERN_NONE;
    size_t place = id == INTERN_NONE ? 0 : *(const size_t *)intern_value(table, id);
    return place && place <= round->threads.count ? &round->threads.items[place - 1] : NULL;
}

/* One that waits with a timeout will break the circle. */
static bool is_deadlocked(const struct java_round *round, const struct java_thread *waiter)
{
    const struct java_thread *next = waiter;
    for (size_t i = 0; i < LONGEST_CIRCLE && !next->has_timeout && (next = holder_for(round, next));
         i++)
        if (next == waiter)
            return true;
    return false;
}

void java_round_finish(struct java_round *round, struct builder *builder)
{
    intern_init(&round->places, sizeof(size_t));
    for (size_t i = 0; i < round->threads.count; i++)
        *(size_t *)intern_slot(&round->places, &round->threads.items[i].key, sizeof(uint64_t),
                               NULL) = i + 1;
    VEC_FOR (thread, round->threads) {
        const struct java_thread *holder = holder_for(round, thread);
        struct wait wait = {thread->awaits, .holder.node = NO_NODE};
        if (holder)
            wait.holder = (struct holder){.tid = holder->context.tid,
                                          .name = holder->context.name,
                                          .node = holder->node,
                                          .state = holder->context.state,
                                          .deadlocked = is_deadlocked(round, thread),
                                          .awaits = holder->awaits};
        thread->context.wait = profile_add_wait(builder->profile, &wait);
        builder_meet_thread(builder, thread->key);
        builder_add(builder, (struct tally){thread->context, thread->node}, 1);
    }
    builder_end_round(builder);
    free(round->threads.items);
    intern_deinit(&round->places);
    intern_deinit(&round->owners);
    *round = (struct java_round){0};
}
