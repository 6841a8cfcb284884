/*
 * The call tree, for people. Only a fork indents: a line with no branch mark is the one callee of
 * the line above it. So a chain of fifty calls takes no more width than one.
 */
#include "write/writers.h"

#include "profile/tree.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    LEVEL_WIDTH = 3,    /* the columns of one level of indentation */
    MOST_LEVELS = 40,   /* the levels that are drawn in a file or a pipe */
    FEWEST_LEVELS = 2,  /* and those that even the narrowest terminal gets */
    ROOM_FOR_NAME = 32, /* the columns that indentation leaves for a name at a terminal */
    SHORTEST_RUN = 3,   /* a recursion of this depth or more is shown as one line */
};

/* A node with several branches, of which `next` is yet to be shown. */
struct fork {
    const struct tree_node *node;
    size_t next;
};

struct printer {
    const struct printout *out;
    VEC(struct fork) forks;
    struct text name;
};

/* What --min hides is summed up only at a fork. In a chain, the falling total shows it. */
static size_t branch_count(const struct tree_node *node)
{
    return node->child_count +
           (node->hidden_count > 0 && (node->child_count > 1 || node->frame == INTERN_NONE));
}

/* Returns the columns used. `branches` says that this line is the first of a branch. */
static size_t write_margin(const struct printer *printer, uint64_t total, const uint64_t *self,
                           bool branches)
{
    static const char *const marks[2][4] = {{"   ", "|  ", "`- ", "|- "},
                                            {"   ", "│  ", "└─ ", "├─ "}};
    const struct printout *out = printer->out;
    printout_share(out, total);
    if (!out->inverted) {
        fputs("  ", out->stream);
        if (self)
            printout_share(out, *self);
        else
            fputs("      ", out->stream);
    }
    fprintf(out->stream, "  %*" PRIu64 "  ", printout_count_width(out), total);
    size_t used = (out->inverted ? 10 : 18) + (size_t)printout_count_width(out);

    /* Past the levels that there is room for, the outer ones are only counted. */
    size_t depth = printer->forks.count, room = MOST_LEVELS, first = 0;
    if (out->terminal.width)
        room = MAX((out->terminal.width - MIN(out->terminal.width, used + ROOM_FOR_NAME)) /
                       LEVEL_WIDTH,
                   FEWEST_LEVELS);
    if (depth > room) {
        size_t stride = MAX(room / 2, 1);
        first = (depth - room + stride) / stride * stride;
        first = MIN(first, depth - 1);
        printout_styled(out, STYLE_FAINT, "+%-2zu ", first);
        used += (size_t)snprintf(NULL, 0, "+%-2zu ", first);
    }
    for (size_t level = first; level < depth; level++, used += LEVEL_WIDTH) {
        const struct fork *fork = &printer->forks.items[level];
        bool more = fork->next < branch_count(fork->node);
        printout_styled(out, STYLE_FAINT, "%s",
                        marks[out->terminal.unicode][2 * (branches && level + 1 == depth) + more]);
    }
    return used;
}

static bool has_one_callee(const struct tree_node *node)
{
    return node->child_count == 1 && branch_count(node) == 1;
}

/* Writes a node, or a run of plain recursion as one. Returns the last node written. */
static const struct tree_node *write_node(struct printer *printer, const struct tree_node *node,
                                          bool branches)
{
    const struct printout *out = printer->out;
    const struct tree_node *last = node;
    size_t run = 1;
    for (; has_one_callee(last) && last->children[0]->total == last->total &&
           last->children[0]->frame == node->frame;
         run++)
        last = last->children[0];
    if (run < SHORTEST_RUN)
        last = node;

    text_cut(&printer->name, 0);
    profile_describe_frame(out->profile, node->frame, &printer->name);
    if (last != node)
        text_printf(&printer->name, " (%zu deep)", run);
    size_t used = write_margin(printer, last->total, &last->self, branches);
    printout_name(out, last->self && !out->inverted ? STYLE_HEADING : NULL, printer->name.data,
                  used);
    fputc('\n', out->stream);
    return last;
}

static void write_chain(struct printer *printer, const struct tree_node *node, bool branches)
{
    for (node = write_node(printer, node, branches); has_one_callee(node);)
        node = write_node(printer, node->children[0], false);
    if (branch_count(node))
        VEC_PUSH(printer->forks, (struct fork){node, 0});
}

void write_tree(const struct printout *out)
{
    CLEANUP(tree_deinit) struct tree tree;
    tree_init(&tree, out->profile, out->least);
    printout_styled(out, STYLE_HEADING, " total  %s%*s  %s", out->inverted ? "" : "  self  ",
                    printout_count_width(out), "samples",
                    out->inverted ? "called from" : "function");
    fputc('\n', out->stream);

    struct printer printer = {.out = out};
    if (has_one_callee(tree.root))
        write_chain(&printer, tree.root->children[0], false);
    else
        VEC_PUSH(printer.forks, (struct fork){tree.root, 0});
    while (printer.forks.count) {
        struct fork *fork = &printer.forks.items[printer.forks.count - 1];
        const struct tree_node *node = fork->node;
        size_t branch = fork->next++;
        if (branch < node->child_count) {
            write_chain(&printer, node->children[branch], true);
        } else if (branch < branch_count(node)) {
            AUTO_FREE char *rest = xasprintf("(%zu smaller)", node->hidden_count);
            printout_name(out, STYLE_FAINT, rest,
                          write_margin(&printer, node->hidden_total, NULL, true));
            fputc('\n', out->stream);
        } else {
            printer.forks.count--;
        }
    }
    free(printer.forks.items);
    free(printer.name.data);
}
