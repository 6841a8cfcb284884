/* Gives the strings, stacks and contexts of a profile their rows in a store, each only once. */
#pragma once

#include "store/sqlite/db.h"

/* A row of a set of counts. It has no padding, as its bytes are hashed. */
struct entry {
    int64_t node, context;
    struct count count;
};

struct appender {
    struct store *store;
    const struct profile *profile;
    int64_t run;
    /* The store's id for each of the profile's, or 0. `plain_nodes` are the paths without offsets.
     */
    int64_t *strings, *frames, *nodes, *plain_nodes, *sessions;
};

/* Each finds or adds the rows for one of the profile's ids. */
struct value put_string(struct appender *appender, uint32_t id);
int64_t put_node(struct appender *appender, uint32_t leaf);
int64_t put_session(struct appender *appender, uint32_t id);
struct entry put_tally(struct appender *appender, uint32_t id);
