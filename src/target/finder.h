/* Finds the processes that a name, a cgroup or a parent picks out, again and again as they are
 * born. */
#pragma once

#include "target/procfs.h"

typedef VEC(const char *) name_list;

/* It picks the processes that have one of the names, and are in the cgroup. Either may be left out.
 */
struct process_query {
    name_list names;
    const char *cgroup;
};

static inline bool query_is_set(const struct process_query *query)
{
    return query->names.count || query->cgroup;
}

struct finder_client {
    bool (*is_member)(void *arg, pid_t pid);
    /* Returns false if the process cannot be sampled now. It may be offered again later. */
    bool (*adopt)(void *arg, pid_t pid);
    void *arg;
};

/* `query` must outlive the finder. With `children`, a member's children match too. */
struct finder *finder_create(const struct process_query *query, bool children);
void finder_destroy(struct finder *finder);

/* Offers the client each matching process that is not yet a member, except pmp itself. */
void finder_scan(struct finder *finder, const struct finder_client *client);
/* Whether names[index] has matched any process yet. */
bool finder_has_matched(const struct finder *finder, size_t index);

/* Whether the query picks any process now. */
bool finder_sees_any(const struct process_query *query);
/* The processes that the query picks now, or that have one of those parents. The caller frees the
 * list. */
pid_list finder_list(const struct process_query *query, const pid_list *parents);

/* Whether any of them has a child of its own name, as a server has that forks its workers. */
bool finder_sees_workers(const pid_list *parents);
