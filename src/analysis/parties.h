/* Who takes part in a trouble: the threads that wait, by their statements; and the holders. */
#pragma once

#include "analysis/troubles.h"

typedef VEC(uint64_t) id_list;

/* The samples with one statement; or where they have none, with one thread name. */
struct crowd {
    uint32_t statement, name; /* strings; one of them is none */
    uint64_t samples;
    int64_t age;         /* of its longest statement, or 0 */
    id_list connections; /* in order, as are the threads */
    id_list threads;
    uint32_t user;      /* of one of the connections */
    bool are_processes; /* the connections' numbers are those of processes */
};

/* One connection or thread that held, or may have held, the lock. */
struct party {
    struct holder holder; /* as it was for the most samples */
    uint64_t samples;     /* that waited meanwhile */
    uint64_t holder_samples;
    uint64_t places;  /* the sum of its places in those samples' lists of holders */
    bool is_constant; /* it was named all through the wait of one who waited long */
    bool waits_there; /* it is itself one of the trouble's waiters */
};

/* Each list has the largest first; but holders that wait there themselves come last. */
struct parties {
    VEC(struct crowd) crowds;
    VEC(struct party) holders;
    uint32_t node;        /* the waiters' most common stack */
    struct holder common; /* the holders' most common stack and wait; its node may be NO_NODE */
    bool is_server_lock;
    bool may_lack_holders; /* a list of them was full */
    VEC(uint32_t) names;   /* of the locks, files or peers */
};

/* For these tallies, which are those of a trouble or a part of one. */
void parties_init(struct parties *parties, const struct profile *profile, const uint32_t *tallies,
                  size_t count);
void parties_deinit(struct parties *parties);

/* Adds an id to a sorted list, unless it is there or is 0. */
void id_list_add(id_list *list, uint64_t id);

/* Appends a path with a * for each number in its last part, as logs are rotated by those. */
void file_family(const char *name, struct text *text);
