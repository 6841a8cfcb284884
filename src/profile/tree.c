#include "profile/tree.h"

#include "profile/derive.h"

#include <stdlib.h>

static int compare_children(const void *left, const void *right, void *profile)
{
    const struct tree_node *a = *(struct tree_node *const *)left,
                           *b = *(struct tree_node *const *)right;
    return a->total != b->total ? COMPARE(b->total, a->total)
                                : profile_compare_frames(profile, a->frame, b->frame);
}

static struct tree_node *parent_of(const struct tree *tree, const struct profile *profile,
                                   uint32_t id)
{
    uint32_t parent = profile_node(profile, id)->parent;
    return parent == NO_NODE ? tree->root : &tree->nodes[parent];
}

void tree_init(struct tree *tree, const struct profile *profile, uint64_t least)
{
    AUTO_FREE uint64_t *self = profile_self_counts(profile);
    tree_init_from(tree, profile, self, least);
}

void tree_init_from(struct tree *tree, const struct profile *profile, const uint64_t *self,
                    uint64_t least)
{
    uint32_t count = profile->nodes.count;
    tree->nodes = xcalloc(count + 1UL, sizeof(*tree->nodes));
    tree->links = xcalloc(count, sizeof(void *));
    tree->root = &tree->nodes[count];
    tree->root->frame = INTERN_NONE;
    least = MAX(least, 1);

    /* A node's id is always above its parent's. */
    for (uint32_t id = count; id-- > 0;) {
        struct tree_node *node = &tree->nodes[id], *parent = parent_of(tree, profile, id);
        node->frame = profile_node(profile, id)->frame;
        node->self = self[id];
        node->total += self[id];
        parent->total += node->total;
        if (node->total >= least) {
            parent->child_count++;
        } else if (node->total) {
            parent->hidden_count++;
            parent->hidden_total += node->total;
        }
    }
    struct tree_node **free_link = tree->links;
    for (struct tree_node *node = tree->nodes; node <= tree->root; node++) {
        node->children = free_link;
        free_link += node->child_count;
        node->child_count = 0;
    }
    for (uint32_t id = 0; id < count; id++) {
        struct tree_node *parent = parent_of(tree, profile, id);
        if (tree->nodes[id].total >= least)
            parent->children[parent->child_count++] = &tree->nodes[id];
    }
    for (struct tree_node *node = tree->nodes; node <= tree->root; node++)
        qsort_r(node->children, node->child_count, sizeof(void *), compare_children,
                (void *)profile);
}

void tree_deinit(struct tree *tree)
{
    free(tree->nodes);
    free(tree->links);
}

struct visit {
    const struct tree_node *node;
    uint32_t parent;
};

struct profile *tree_renumber(const struct profile *profile)
{
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, profile, 0);
    struct profile *to = profile_create(false);
    AUTO_FREE VEC(struct visit) due = {0};
    VEC_PUSH(due, (struct visit){tree.root, NO_NODE});
    while (due.count) {
        struct visit visit = due.items[--due.count];
        struct tally tally = {.node = NO_NODE};
        if (visit.node != tree.root)
            tally.node =
                profile_add_node(to, visit.parent, derive_frame(profile, visit.node->frame, to));
        if (visit.node->self)
            profile_add_samples(to, profile_add_tally(to, &tally), visit.node->self);
        for (size_t i = visit.node->child_count; i-- > 0;)
            VEC_PUSH(due, (struct visit){visit.node->children[i], tally.node});
    }
    return to;
}
