/* Finds the processes that a name or a parent picks out, again and again as they are born. */
#pragma once

#include "target/procfs.h"

typedef VEC(const char *) name_list;

struct finder_client {
    bool (*is_member)(void *arg, pid_t pid);
    /* Returns false if the process cannot be sampled now. It may be offered again later. */
    bool (*adopt)(void *arg, pid_t pid);
    void *arg;
};

/* `names` must outlive the finder. With `children`, a member's children match too. */
struct finder *finder_create(const name_list *names, bool children);
void finder_destroy(struct finder *finder);

/* Offers the client each matching process that is no member yet. Never pmp itself. */
void finder_scan(struct finder *finder, const struct finder_client *client);
/* Whether names[index] has matched any process yet. */
bool finder_has_matched(const struct finder *finder, size_t index);

/* Whether any process has one of those names now. */
bool finder_sees_any(const name_list *names);
/* Whether one of them has a child of its own name, as a server with a process for each connection.
 */
bool finder_sees_workers(const pid_list *parents);
