/*
 * The call paths of a profile. A node is a frame under a parent, and each pair is stored once.
 *
 * Most nodes of a large profile lie in chains, as each new stack ends in a run of new nodes. Such a
 * node directly follows its parent in the array, where it is found without a search. So only the
 * first node of each chain is in the hash table, and the others cost eight bytes.
 */
#pragma once

#include "util/alloc.h"
#include "util/intern.h"

#define NO_NODE INTERN_NONE /* the parent of an outermost frame */

struct node {
    uint32_t parent, frame;
};

struct node_table {
    /* By id. A node's id is always above its parent's. The array moves as it grows. */
    struct node *items;
    uint32_t count;
    size_t capacity;
    struct intern chain_starts; /* from a struct node to its id */
};

void node_table_init(struct node_table *table);
void node_table_deinit(struct node_table *table);
/* Returns the id of that node, which is added if it is new. */
uint32_t node_table_add(struct node_table *table, struct node node);
