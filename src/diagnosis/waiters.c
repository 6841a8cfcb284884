#include "diagnosis/waiters.h"

#include "diagnosis/steps.h"

#include <ctype.h>
#include <stdlib.h>

void id_list_add(id_list *list, uint64_t id)
{
    size_t place = VEC_COUNT_UP_TO(*list, id);
    if (id && (!place || list->items[place - 1] != id))
        VEC_INSERT(*list, place, id);
}

static int compare_groups(const void *left, const void *right, void *profile)
{
    const struct waiter_group *a = left, *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples)
                                    : strcmp(profile_string(profile, a->statement | a->name),
                                             profile_string(profile, b->statement | b->name));
}

waiter_list waiters_group(const struct profile *profile, const index_list *tallies)
{
    SUM_TABLE(groups, struct waiter_group);
    VEC_FOR (id, *tallies) {
        const struct context *context = &profile_tally(profile, *id)->context;
        const struct session *session = profile_session(profile, context->session);
        uint32_t statement = session_text(session), name = statement ? NO_STRING : context->name;
        struct waiter_group *group = SUM_AT(&groups, statement, name);
        group->statement = statement;
        group->name = name;
        group->samples += profile_count(profile, *id);
        group->user = session->user ? session->user : group->user;
        if ((session->flags & SESSION_IN_STATEMENT) || (session->event && !session->flags))
            group->age = MAX(group->age, profile_age(profile, context->session).length);
        group->are_processes |= session->flags & SESSION_IS_PROCESS;
        id_list_add(&group->connections, session->connection);
        id_list_add(&group->workers,
                    session->flags & SESSION_IS_WORKER ? (uint64_t)context->tid : 0);
        id_list_add(&group->threads, (uint64_t)context->tid);
    }
    waiter_list waiters = {0};
    SUM_RANK(&groups, waiters, compare_groups, profile);
    return waiters;
}

void waiters_deinit(waiter_list *waiters)
{
    VEC_FOR (group, *waiters) {
        free(group->connections.items);
        free(group->threads.items);
        free(group->workers.items);
    }
    free(waiters->items);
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
