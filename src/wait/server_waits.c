#include "wait/server_waits.h"

#include <stdlib.h>

void server_states_deinit(server_states *states)
{
    VEC_FOR (entry, *states) {
        if (entry->type->destroy_state)
            entry->type->destroy_state(entry->state);
        intern_deinit(&entry->events);
    }
    free(states->items);
}

static struct server_state *state_of(server_states *states, const struct server_type *type)
{
    VEC_FOR (entry, *states)
        if (entry->type == type)
            return entry;
    struct server_state state = {.type = type,
                                 .state = type->create_state ? type->create_state() : NULL};
    intern_init(&state.events, sizeof(uint32_t));
    VEC_PUSH(*states, state);
    return &states->items[states->count - 1];
}

uint32_t server_waits_name_event(server_states *states, const struct server *server, uint32_t event,
                                 struct profile *dictionary)
{
    if (!event)
        return NO_STRING;
    bool is_new;
    uint32_t *name =
        intern_slot(&state_of(states, server->type)->events,
                    (uint64_t[]){(uintptr_t)server->program, event}, 2 * sizeof(uint64_t), &is_new);
    if (is_new) {
        AUTO_FREE struct text text = {0};
        text_cut(&text, 0);
        server->type->name_event(server, event, &text);
        *name = profile_add_string(dictionary, text.data);
    }
    return *name;
}

struct server_wait server_waits_read(server_states *states, struct server_sleep sleep)
{
    const struct server_type *type = sleep.server->type;
    struct server_wait wait = {.socket = -1};
    if (type && type->read_wait) {
        sleep.state = state_of(states, type)->state;
        type->read_wait(&sleep, &wait);
    }
    return wait;
}

void server_waits_find_holders(const server_states *states, struct capturer *capturer,
                               struct server_round round)
{
    VEC_FOR (entry, *states) {
        round.state = entry->state;
        round.waiters.count = 0;
        for (struct sample *sample = round.samples; sample < round.samples + round.count;
             sample++) {
            if (sample_object(round.dictionary, sample)->kind != WAIT_SERVER_LOCK)
                continue;
            const struct process *process = capturer->ops->process(capturer, sample->context.pid);
            if (process->server.type == entry->type)
                VEC_PUSH(round.waiters, (struct server_waiter){sample, &process->server});
        }
        if (round.waiters.count && entry->type->find_holders)
            entry->type->find_holders(&round);
    }
    free(round.waiters.items);
}
