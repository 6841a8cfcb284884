#include "analysis/parties.h"

#include <ctype.h>
#include <stdlib.h>

void id_list_add(id_list *list, uint64_t id)
{
    size_t place = VEC_COUNT_UP_TO(*list, id);
    if (id && (!place || list->items[place - 1] != id))
        VEC_INSERT(*list, place, id);
}

struct gatherer {
    const struct profile *profile;
    struct parties *parties;
    struct intern crowds, holders; /* their ids are places in the lists */
    struct intern sums;            /* from a struct sum_key to a number of samples */
    uint64_t node_samples, common_samples, longest_waiter;
};

enum sum_kind { SUM_NODE, SUM_NAME, SUM_HOLDING, SUM_PARTY, SUM_WAITER, SUM_PAIR };

#define CONSTANT_SHARE 0.9

static uint64_t add_to_sum(struct gatherer *gatherer, enum sum_kind kind, uint64_t a, uint64_t b,
                           uint64_t samples)
{
    uint64_t *sum =
        intern_slot(&gatherer->sums, (uint64_t[]){kind, a, b}, 3 * sizeof(uint64_t), NULL);
    return *sum += samples;
}

static void add_to_crowd(struct gatherer *gatherer, const struct context *context, uint64_t samples)
{
    const struct session *session = profile_session(gatherer->profile, context->session);
    uint32_t statement = session_text(session);
    uint32_t key[] = {statement, statement ? NO_STRING : context->name};
    uint32_t place = intern_add(&gatherer->crowds, key, sizeof(key));
    if (place == gatherer->parties->crowds.count)
        VEC_PUSH(gatherer->parties->crowds, (struct crowd){key[0], key[1], .samples = 0});
    struct crowd *crowd = &gatherer->parties->crowds.items[place];
    crowd->samples += samples;
    crowd->user = session->user ? session->user : crowd->user;
    if (session->flags & SESSION_IN_STATEMENT)
        crowd->age = MAX(crowd->age, profile_age(gatherer->profile, context->session).length);
    crowd->are_processes |= session->flags & SESSION_IS_PROCESS;
    id_list_add(&crowd->connections, session->connection);
    id_list_add(&crowd->threads, (uint64_t)context->tid);
}

/* A connection can change its thread. */
static void identify(const struct profile *profile, uint32_t session, int32_t tid, uint64_t id[2])
{
    id[0] = profile_session(profile, session)->connection;
    id[1] = id[0] ? 0 : (uint64_t)tid;
}

static void add_holder(struct gatherer *gatherer, const struct holder *holder, size_t position,
                       const uint64_t waiter[2], uint64_t samples)
{
    uint64_t key[3] = {[2] = holder->role};
    identify(gatherer->profile, holder->session, holder->tid, key);
    uint32_t place = intern_add(&gatherer->holders, key, sizeof(key));
    if (place == gatherer->parties->holders.count)
        VEC_PUSH(gatherer->parties->holders, (struct party){0});
    struct party *party = &gatherer->parties->holders.items[place];
    party->samples += samples;
    party->places += position * samples;
    uint64_t waited = add_to_sum(gatherer, SUM_WAITER, waiter[0], waiter[1], 0);
    uint64_t meanwhile =
        add_to_sum(gatherer, SUM_PAIR, waiter[0], waiter[1] << 32 | place, samples);
    party->is_constant |= 2 * waited >= gatherer->longest_waiter &&
                          (double)meanwhile >= CONSTANT_SHARE * (double)waited;
    uint64_t so = add_to_sum(gatherer, SUM_PARTY, place,
                             (uint64_t)holder->session << 32 | holder->node, samples);
    if (!party->holder_samples || (so > party->holder_samples && holder->node != NO_NODE) ||
        (party->holder.node == NO_NODE && holder->node != NO_NODE)) {
        party->holder = *holder;
        party->holder_samples = so;
    }
    if (holder->node == NO_NODE || holder->role != HOLDER_KNOWN)
        return;
    so = add_to_sum(gatherer, SUM_HOLDING, holder->node, 0, samples);
    if (so > gatherer->common_samples) {
        gatherer->parties->common = *holder;
        gatherer->common_samples = so;
    }
}

static void add_tally(struct gatherer *gatherer, const struct tally *tally, uint64_t samples)
{
    const struct profile *profile = gatherer->profile;
    const struct wait *wait = profile_wait(profile, tally->context.wait);
    uint64_t id[2];
    identify(profile, tally->context.session, tally->context.tid, id);
    add_to_crowd(gatherer, &tally->context, samples);
    gatherer->parties->is_server_lock |= wait->object.kind == WAIT_SERVER_LOCK;
    uint64_t so = add_to_sum(gatherer, SUM_NODE, tally->node, 0, samples);
    if (so > gatherer->node_samples) {
        gatherer->parties->node = tally->node;
        gatherer->node_samples = so;
    }
    if (wait->object.name &&
        add_to_sum(gatherer, SUM_NAME, wait->object.name, 0, samples) == samples)
        VEC_PUSH(gatherer->parties->names, wait->object.name);
    for (size_t position = 0; holder_is_named(&wait->holder); position++) {
        add_holder(gatherer, &wait->holder, position, id, samples);
        gatherer->parties->may_lack_holders |= position + 1 == MOST_HOLDERS;
        wait = profile_wait(profile, wait->more);
    }
}

static int compare_crowds(const void *left, const void *right, void *profile)
{
    const struct crowd *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : strcmp(profile_string(profile, a->statement | a->name),
                                             profile_string(profile, b->statement | b->name));
}

static int compare_parties(const void *left, const void *right)
{
    const struct party *a = left, *b = right;
    return a->waits_there != b->waits_there ? COMPARE(a->waits_there, b->waits_there)
           : a->samples != b->samples       ? COMPARE(b->samples, a->samples)
           : a->places != b->places         ? COMPARE(a->places, b->places)
                                            : COMPARE(a->holder.tid, b->holder.tid);
}

static int compare_names(const void *left, const void *right, void *arg)
{
    struct gatherer *gatherer = arg;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint64_t of_a = add_to_sum(gatherer, SUM_NAME, a, 0, 0),
             of_b = add_to_sum(gatherer, SUM_NAME, b, 0, 0);
    return of_a != of_b
               ? COMPARE(of_b, of_a)
               : strcmp(profile_string(gatherer->profile, a), profile_string(gatherer->profile, b));
}

void parties_init(struct parties *parties, const struct profile *profile, const uint32_t *tallies,
                  size_t count)
{
    *parties = (struct parties){.node = NO_NODE, .common.node = NO_NODE};
    struct gatherer gatherer = {.profile = profile, .parties = parties};
    intern_init(&gatherer.sums, sizeof(uint64_t));
    for (size_t i = 0; i < count; i++) {
        const struct context *context = &profile_tally(profile, tallies[i])->context;
        uint64_t id[2];
        identify(profile, context->session, context->tid, id);
        uint64_t waited =
            add_to_sum(&gatherer, SUM_WAITER, id[0], id[1], profile_count(profile, tallies[i]));
        gatherer.longest_waiter = MAX(gatherer.longest_waiter, waited);
    }
    for (size_t i = 0; i < count; i++)
        add_tally(&gatherer, profile_tally(profile, tallies[i]),
                  profile_count(profile, tallies[i]));
    VEC_FOR (party, parties->holders) {
        uint64_t id[2];
        identify(profile, party->holder.session, party->holder.tid, id);
        party->waits_there = add_to_sum(&gatherer, SUM_WAITER, id[0], id[1], 0) > 0;
    }
    VEC_SORT_WITH(parties->crowds, compare_crowds, profile);
    VEC_SORT(parties->holders, compare_parties);
    VEC_SORT_WITH(parties->names, compare_names, &gatherer);
    intern_deinit(&gatherer.crowds);
    intern_deinit(&gatherer.holders);
    intern_deinit(&gatherer.sums);
}

void parties_deinit(struct parties *parties)
{
    VEC_FOR (crowd, parties->crowds) {
        free(crowd->connections.items);
        free(crowd->threads.items);
    }
    free(parties->crowds.items);
    free(parties->holders.items);
    free(parties->names.items);
}

void file_family(const char *name, struct text *text)
{
    const char *last = *name == '/' ? basename(name) : name + strlen(name);
    text_append(text, name, (size_t)(last - name));
    while (*last) {
        size_t digits = isdigit((unsigned char)*last) ? strspn(last, "0123456789ABCDEF") : 0;
        text_append(text, digits ? "*" : last, 1);
        last += MAX(digits, 1);
    }
}
