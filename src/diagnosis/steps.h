/* The steps of diagnose(), and how they add up samples. Only this folder uses them. */
#pragma once

#include "diagnosis/diagnosis.h"

/* Groups the tallies into findings, finds the followers, and ranks them. */
void findings_make(struct diagnosis *diagnosis);
/* Measures by batches of rounds, which is rough, but enough to judge by. */
struct extent extent_measure(const struct diagnosis *diagnosis, const struct count *count);
/* Measures the stalls again, in figures that can be shown. */
void extents_refine(struct diagnosis *diagnosis);
/* Fills in all of `cpu` but its cause, and returns whether that is a stall. */
bool cpu_use_examine(const struct diagnosis *diagnosis, struct finding *running);
/* The finding's extent must be final. */
enum cpu_cause cpu_use_cause(const struct finding *running);
/* Sets the finding's `waker`, and `waker_is_decisive`. It must have its waiters. */
void wakers_choose(const struct profile *profile, struct finding *finding);
/* The group with the most samples comes first. */
waker_list wakers_group(const struct profile *profile, const index_list *wakings, bool by_origin);
/* Sets what the finding of a lock says of its holders. It must have its waker. */
void holders_choose(const struct diagnosis *diagnosis, struct finding *finding);
/* Fills in all that the diagnosis says of idle threads and connections. */
void idle_count(struct diagnosis *diagnosis);

/* Orders stacks by their names, innermost first. */
int compare_nodes(const struct profile *profile, uint32_t a, uint32_t b);

/* Tells threads apart. A connection stays the same one when it changes its thread. */
static inline uint64_t thread_identity(const struct profile *profile, uint32_t session, int32_t tid)
{
    uint64_t connection = profile_session(profile, session)->connection;
    return connection ? connection : UINT64_C(1) << 63 | (uint32_t)tid;
}

/* Declares a table that has a value of that type, zeroed at first, for each key. */
// NOLINTBEGIN(bugprone-macro-parentheses): `table` is being declared
#define SUM_TABLE(table, type)                                                                     \
    CLEANUP(intern_deinit) struct intern table;                                                    \
    intern_init(&table, sizeof(type))
// NOLINTEND(bugprone-macro-parentheses)
/* The value whose key is those numbers. */
#define SUM_AT(table, ...)                                                                         \
    intern_slot(table, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}), NULL)
/* Adds to such a value that is a uint64_t, and returns the sum. */
#define SUM_ADD(table, amount, ...) (*(uint64_t *)SUM_AT(table, __VA_ARGS__) += (amount))
/* Appends a table's values to a list, and sorts that. */
#define SUM_RANK(table, list, compare, arg)                                                        \
    do {                                                                                           \
        for (uint32_t id_ = 0; id_ < (table)->count; id_++)                                        \
            VEC_PUSH(list, *(__typeof__((list).items))intern_value(table, id_));                   \
        VEC_SORT_WITH(list, compare, arg);                                                         \
    } while (0)
