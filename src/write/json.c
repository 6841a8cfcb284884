/* The call tree as nested objects, in the shape that d3-flame-graph takes. */
#include "write/format.h"

#include "profile/tree.h"

#include <inttypes.h>

struct level {
    const struct tree_node *node;
    size_t next;
};

void write_json(const struct printout *out)
{
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, out->profile, out->least);
    fprintf(out->stream, "{\"name\":\"all\",\"value\":%" PRIu64 ",\"children\":[",
            tree.root->total);

    AUTO_FREE VEC(struct level) levels = {0};
    VEC_PUSH(levels, (struct level){tree.root, 0});
    while (levels.count) {
        struct level *level = &levels.items[levels.count - 1];
        if (level->next == level->node->child_count) {
            fputs("]}", out->stream);
            levels.count--;
            continue;
        }
        fputs(level->next ? ",\n{" : "\n{", out->stream);
        const struct tree_node *child = level->node->children[level->next++];
        printout_json_frame(out, child->frame);
        fprintf(out->stream, ",\"value\":%" PRIu64 ",\"children\":[", child->total);
        VEC_PUSH(levels, (struct level){child, 0});
    }
    fputc('\n', out->stream);
}
