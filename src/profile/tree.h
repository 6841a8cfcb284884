/* A profile's nodes as a tree with inclusive counts, for the formats that show one. */
#pragma once

#include "profile/profile.h"

struct tree_node {
    uint32_t frame; /* INTERN_NONE at the root */
    uint64_t total, self;
    struct tree_node **children; /* those that are shown, the largest first */
    size_t child_count;
    size_t hidden_count;   /* the children that are too small to be shown */
    uint64_t hidden_total; /* and their samples */
};

struct tree {
    struct tree_node *root;
    struct tree_node *nodes;  /* by id, and then the root */
    struct tree_node **links; /* the storage of all lists of children */
};

/* Nodes with fewer than `least` samples are hidden. */
void tree_init(struct tree *tree, const struct profile *profile, uint64_t least);
/* The same, with other counts for the nodes than the profile's own. */
void tree_init_from(struct tree *tree, const struct profile *profile, const uint64_t *self,
                    uint64_t least);
void tree_deinit(struct tree *tree);

/*
 * Returns a new profile with only the stacks and their counts, numbered in the order of the tree. A
 * format that prints ids then gives the same bytes, in whatever order the samples came.
 */
struct profile *tree_renumber(const struct profile *profile);
