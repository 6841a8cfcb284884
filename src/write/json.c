/* The call tree as nested objects, in the shape that d3-flame-graph takes. */
#include "write/writers.h"

#include "profile/tree.h"

struct level {
    const struct tree_node *node;
    size_t next;
};

static void open_node(struct json *json, const struct printout *out, const struct tree_node *node)
{
    json_open(json, NULL, '{');
    if (node->frame == INTERN_NONE)
        json_string(json, "name", "all");
    else
        json_frame(json, out->profile, node->frame);
    /* Whoever reads the tree back must know these. */
    if (node->frame == INTERN_NONE && out->inverted)
        json_boolean(json, "inverted", true);
    if (node->frame == INTERN_NONE && out->least > 1)
        json_integer(json, "least", (int64_t)out->least);
    json_integer(json, "value", (int64_t)node->total);
    json_open(json, "children", '[');
}

void write_json(const struct printout *out)
{
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, out->profile, out->least);
    struct json json = {.stream = out->stream};
    open_node(&json, out, tree.root);

    AUTO_FREE VEC(struct level) levels = {0};
    VEC_PUSH(levels, (struct level){tree.root, 0});
    while (levels.count) {
        struct level *level = &levels.items[levels.count - 1];
        if (level->next == level->node->child_count) {
            json_close(&json, ']');
            json_close(&json, '}');
            levels.count--;
            continue;
        }
        const struct tree_node *child = level->node->children[level->next++];
        json_break(&json);
        open_node(&json, out, child);
        VEC_PUSH(levels, (struct level){child, 0});
    }
    fputc('\n', out->stream);
}
