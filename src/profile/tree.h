/* The DAG as a tree with inclusive counts, for the formats that show one. */
#pragma once

#include "profile/profile.h"

struct tree_node {
    uint32_t frame; /* INTERN_NONE at the root */
    uint64_t total, self;
    struct tree_node **children; /* those that are shown, the largest first */
    size_t child_count;
    size_t hidden_count;
    uint64_t hidden_total;
};

struct tree {
    struct tree_node *root;
    struct tree_node *nodes, **links;
};

/* Nodes with fewer than `least` samples are hidden. */
void tree_init(struct tree *tree, const struct profile *profile, uint64_t least);
void tree_deinit(struct tree *tree);
